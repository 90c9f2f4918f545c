//! Keeps the head and the tail of a job's output, in a fixed amount of memory.

use std::collections::VecDeque;

use crate::host::secrets::redact;

const HEAD: usize = 16 * 1024;
const TAIL: usize = 48 * 1024;
/// A word that a cut divides is dropped, up to this length: half a secret would not be recognised.
const WORD: usize = 1024;

#[derive(Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    pub fn into_text(self) -> String {
        let Self { head: mut bytes, mut tail, total } = self;
        if total > HEAD + TAIL {
            bytes.truncate(HEAD - bytes.iter().rev().take(WORD).take_while(|b| !b.is_ascii_whitespace()).count());
            tail.drain(..tail.iter().take(WORD).take_while(|b| !b.is_ascii_whitespace()).count());
            bytes.extend(format!("\n[{} bytes left out]\n", total - bytes.len() - tail.len()).bytes());
        }
        bytes.extend(tail);
        redact(&plain(&String::from_utf8_lossy(&bytes))).into_owned()
    }
}

/// The text without terminal escapes, and with no control character but tab and newline.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b'\t' | b'\n' | b' '..=b'~')) {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    // Line by line, so that an escape that is never closed hides no more than its own line.
    for line in text.split_inclusive('\n') {
        let body = line.trim_end_matches(['\r', '\n']);
        let visible = anstream::adapter::strip_str(body).flat_map(str::chars);
        plain.extend(
            visible.map(|c| if c == '\r' { '\n' } else { c }).filter(|c| !c.is_control() || "\t\n".contains(*c)),
        );
        plain.extend(line.ends_with('\n').then_some('\n'));
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(bytes: &[u8]) -> String {
        let mut capture = Capture::default();
        bytes.chunks(1000).for_each(|chunk| capture.push(chunk));
        capture.into_text()
    }

    #[test]
    fn escapes_and_bad_bytes_become_plain_text() {
        assert_eq!(captured(b"\x1b[31mred\x1b[0m\r\n\x1b]0;open\nnext\0 \xff\n"), "red\n\nnext \u{fffd}\n");
    }

    #[test]
    fn long_output_keeps_both_ends_and_no_half_word() {
        let text = captured(format!("first {}last", "abcdefghijk ".repeat(20_000)).as_bytes());
        assert!(text.starts_with("first ") && text.ends_with(" last") && text.len() < HEAD + TAIL + 50);
        let odd: Vec<_> = text.split_whitespace().filter(|word| *word != "abcdefghijk").collect();
        assert_eq!(odd[2..], ["bytes", "left", "out]", "last"]);
    }
}
