//! Small helpers for the sentences that values carry.

use std::fmt::Display;

/// `1 fix`, `2 fixes`.
pub fn count(n: usize, noun: &str) -> String {
    let ending = match n {
        1 => "",
        _ if noun.ends_with(['x', 's', 'h']) => "es",
        _ => "s",
    };
    format!("{n} {noun}{ending}")
}

/// `a, b, c and 4 more`.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// At most `bytes` of the text, with an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The text on one line, without control characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A few lines from each end: a stack trace has its cause first in some languages, and last in others.
pub fn both_ends(text: &str, each: usize) -> Vec<&str> {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() <= 2 * each + 1 { lines } else { [&lines[..each], &["…"], &lines[lines.len() - each..]].concat() }
}

/// The last lines that are not blank: where a program usually says what went wrong.
pub fn last_lines(text: &str, most: usize) -> String {
    let mut lines: Vec<_> = text.lines().rev().filter(|l| !l.trim().is_empty()).take(most).collect();
    lines.reverse();
    lines.join("\n")
}
