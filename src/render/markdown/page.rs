//! Puts blocks of Markdown together within an allowance of bytes.

use super::MOST_BYTES;

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// Adds a block. One that would not fit is left out whole, since a cut could leave a fence open.
    pub fn push(&mut self, block: impl AsRef<str>) {
        let block = block.as_ref();
        if !block.is_empty() && self.0.len() + block.len() + 2 <= MOST_BYTES {
            self.0.extend([block, "\n\n"]);
        }
    }

    /// A heading and its content, or nothing when there is no content.
    pub fn section(&mut self, heading: &str, content: String) {
        if !content.is_empty() {
            self.push(format!("### {heading}\n\n{content}"));
        }
    }

    pub fn folded(&mut self, summary: &str, content: String) {
        self.push(folded(summary, &content));
    }

    pub fn finish(self) -> String {
        format!("{}\n", self.0.trim_end())
    }
}

/// Content that opens on a click. The summary is HTML, so it must be our own words.
pub fn folded(summary: &str, content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    format!("<details><summary>{summary}</summary>\n\n{content}\n\n</details>")
}

/// How much a list or table may hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub items: usize,
    pub bytes: usize,
}

/// A bulleted list. An item may have several blocks.
pub fn list(items: impl ExactSizeIterator<Item = String>, room: Room) -> String {
    lines(items.map(|item| format!("- {}", item.replace('\n', "\n  ").replace("\n  \n", "\n\n"))), room)
}

pub fn table<const N: usize>(head: [&str; N], rows: impl ExactSizeIterator<Item = [String; N]>, room: Room) -> String {
    if rows.len() == 0 {
        return String::new();
    }
    let rows = lines(rows.map(|cells| format!("| {} |", cells.join(" | "))), room);
    format!("| {} |\n|{}\n{rows}", head.join(" | "), "---|".repeat(N))
}

/// As many lines as there is room for, then how many were left out.
pub fn lines(all: impl ExactSizeIterator<Item = String>, room: Room) -> String {
    let total = all.len();
    let mut bytes = 0;
    let fits = |line: &String| {
        bytes += line.len() + 1;
        bytes <= room.bytes
    };
    let mut shown: Vec<_> = all.take(room.items).take_while(fits).collect();
    if shown.len() < total {
        shown.push(format!("\n…and {} more.", total - shown.len()));
    }
    shown.join("\n")
}
