//! The hidden first line by which gap-loop finds what it wrote.

use std::fmt;

use crate::model::ids::Digest;

const OPEN: &str = "<!-- gap-loop:";
const CLOSE: &str = " -->";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marker {
    pub key: String,
    /// The person whose token wrote it. It tells our text from a copy that a person pasted.
    pub by: Option<String>,
    /// The cycle that opened a ticket.
    pub cycle: Option<String>,
    /// On an issue or a pull request: gap-loop closed it, and not a person.
    pub resolved: bool,
    /// On a reply: the command's author had no write access, so it never counts.
    pub refused: bool,
}

impl Marker {
    /// A key that could end the marker early is replaced by its hash.
    pub fn new(key: &str) -> Self {
        let is_plain = key.len() <= 200 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
        Self { key: if is_plain { key.to_owned() } else { format!("ticket:{}", Digest::of([key])) }, ..Self::default() }
    }

    /// The marker and the text after it. One that is quoted, or anywhere else, is none.
    pub fn split(body: &str) -> Option<(Self, &str)> {
        let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
        let mut words = first.trim_end().strip_prefix(OPEN)?.strip_suffix(CLOSE)?.split(' ');
        let mut marker = Self { key: words.next()?.to_owned(), ..Self::default() };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("by", login) => marker.by = Some(login.to_owned()),
                ("cycle", id) => marker.cycle = Some(id.to_owned()),
                ("resolved", _) => marker.resolved = true,
                ("refused", _) => marker.refused = true,
                _ => {}
            }
        }
        Some((marker, rest))
    }

    pub fn over(&self, text: &str) -> String {
        format!("{self}\n{}", text.trim())
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            self.by.as_ref().map(|login| format!(" by={login}")),
            self.cycle.as_ref().map(|id| format!(" cycle={id}")),
            self.resolved.then(|| " resolved".to_owned()),
            self.refused.then(|| " refused".to_owned()),
        ];
        write!(f, "{OPEN}{}{}{CLOSE}", self.key, words.into_iter().flatten().collect::<String>())
    }
}

/// GitHub trims a body, and its editor saves CRLF.
pub fn same_text(a: &str, b: &str) -> bool {
    a.trim().lines().eq(b.trim().lines())
}
