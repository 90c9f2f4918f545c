//! Takes out of a report whatever ties it to one tree, so that readings of two trees compare.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::host::process::plain;
use crate::host::secrets::redact;
use crate::model::reading::Place;
use crate::model::text::one_line;

const MESSAGE: usize = 4096;
/// Once a report's messages add up to `ALL_MESSAGES`, the rest are cut to this.
const SHORT_MESSAGE: usize = 200;
const ALL_MESSAGES: usize = 16 << 20;

/// The tree that a report was made in.
pub struct Origin {
    /// As given, and without links if that differs. Tools print either.
    roots: Vec<PathBuf>,
    /// The roots as they appear in text, longest first.
    spellings: Vec<String>,
    /// From the root.
    workdir: PathBuf,
    paths: HashMap<String, String>,
    message_bytes: usize,
}

impl Origin {
    pub fn new(root: &Path, workdir: &Path) -> Self {
        let mut roots: Vec<_> = [normal(root)].into_iter().chain(root.canonicalize()).collect();
        roots.dedup();
        let urls = roots.iter().filter_map(|root| url::Url::from_file_path(root).ok()).map(String::from);
        let mut spellings: Vec<_> = roots.iter().map(|root| root.to_string_lossy().into_owned()).chain(urls).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        let workdir = roots.iter().find_map(|root| workdir.strip_prefix(root).ok()).map(normal).unwrap_or_default();
        Self { roots, spellings, workdir, paths: HashMap::new(), message_bytes: 0 }
    }

    /// Where a path or a `file:` URL points. A path outside the tree stays absolute.
    pub fn place(&mut self, path: &str, line: Option<u32>) -> Place {
        if !self.paths.contains_key(path) {
            self.paths.insert(path.to_owned(), self.relative(path));
        }
        Place { path: self.paths[path].clone(), line: line.filter(|line| *line > 0) }
    }

    pub fn has_file(&self, place: &Place) -> bool {
        self.roots[0].join(&place.path).is_file()
    }

    fn relative(&self, given: &str) -> String {
        let given = match given.strip_prefix("file:") {
            // What follows `//` up to the next slash is a host.
            Some(url) => {
                unescape(url.strip_prefix("//").and_then(|rest| rest.find('/').map(|at| &rest[at..])).unwrap_or(url))
            }
            None => given.to_owned(),
        };
        // Most tools count from where they ran, but some from a workspace or repository above it.
        let from = |folder: &Path| normal(&self.roots[0].join(folder).join(&given));
        let found = self.workdir.ancestors().map(from).find(|path| path.exists());
        let path = found.unwrap_or_else(|| from(&self.workdir));
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root).ok());
        redact(&inside.unwrap_or(&path).to_string_lossy()).into_owned()
    }

    /// Part of an id, on one line.
    pub fn name(&self, text: &str) -> String {
        let text = self.scrub(text.trim());
        if text.contains(char::is_control) { one_line(&text) } else { text }
    }

    /// A message, cut in the middle if it is long: some tools put the cause first, and some last.
    pub fn message(&mut self, text: &str) -> String {
        let text = self.scrub(plain(text).trim());
        let most = if self.message_bytes < ALL_MESSAGES { MESSAGE } else { SHORT_MESSAGE };
        self.message_bytes += text.len().min(most);
        if text.len() <= most {
            return text;
        }
        let (head, tail) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
        format!("{}\n…\n{}", &text[..head], &text[tail..])
    }

    fn scrub(&self, text: &str) -> String {
        let mut text = redact(text).into_owned();
        for root in &self.spellings {
            if root.len() > 1 && text.contains(root) {
                text = without(&text, root);
            }
        }
        text
    }
}

/// The text with paths under `root` made relative.
fn without(text: &str, root: &str) -> String {
    let mut pieces = text.split(root);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.strip_prefix('/') {
            Some(rest) => result.push_str(rest),
            // Another folder, whose name only starts like ours.
            None if piece.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c)) => {
                result.extend([root, piece])
            }
            None => result.extend([".", piece]),
        }
    }
    result
}

pub fn unescape(url: &str) -> String {
    percent_decode_str(url).decode_utf8_lossy().into_owned()
}

/// The path without `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_become_short_once_the_reports_budget_is_spent() {
        let root = Path::new("/tree");
        let mut origin = Origin { message_bytes: ALL_MESSAGES - 1, ..Origin::new(root, root) };
        let text = "x".repeat(1000);
        assert_eq!(origin.message(&text), text);
        assert_eq!(origin.message(&text), format!("{0}\n…\n{0}", &text[..SHORT_MESSAGE / 2]));
    }

    #[test]
    fn only_the_root_itself_is_taken_out_of_text() {
        assert_eq!(without("/t/1/a.py, /t/12/a.py in '/t/1'", "/t/1"), "a.py, /t/12/a.py in '.'");
    }
}
