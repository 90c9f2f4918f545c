//! Source text split into code, comments and strings, so that a rule never takes one for another.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use super::pattern;
use crate::model::{
    approval::Edit,
    change::{Change, FileChange, FileKind, Version},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    /// With TypeScript.
    JavaScript,
    Go,
    Rust,
    /// Java, Kotlin, C and others with braces and `//`.
    Braces,
    /// Shell, Ruby and others with `#`.
    Script,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => Self::JavaScript,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" | "kt" | "kts" | "scala" | "cs" | "swift" | "php" | "c" | "h" | "cc" | "cpp" | "hpp" => Self::Braces,
            "sh" | "bash" | "rb" => Self::Script,
            _ => return None,
        })
    }
}

pub struct Source<'a> {
    pub path: &'a str,
    pub language: Language,
    pub text: &'a str,
    /// The text, byte for byte, with comments blanked and each string blanked between two `"`.
    pub code: String,
    pub comments: Vec<Range<usize>>,
    pub strings: Vec<Range<usize>>,
    line_starts: Vec<usize>,
    /// For each opening bracket, the offset just past its partner.
    closers: HashMap<usize, usize>,
}

impl<'a> Source<'a> {
    pub fn of(path: &'a str, version: Option<&'a Version>) -> Option<Self> {
        let version = version.filter(|version| matches!(version.kind, FileKind::File | FileKind::Executable))?;
        let text = version.text.as_deref()?;
        let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
        let by_shebang = shebang.map(|line| match line {
            _ if line.contains("python") => Language::Python,
            _ if line.contains("node") => Language::JavaScript,
            _ => Language::Script,
        });
        Some(Self::new(path, Language::of(path).or(by_shebang)?, text))
    }

    pub fn new(path: &'a str, language: Language, text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let (comments, strings) = scan(language, text);
        let mut code = text.as_bytes().to_vec();
        for range in comments.iter().chain(&strings) {
            code[range.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        for at in strings.iter().flat_map(|range| [range.start, range.end - 1]) {
            if code[at] != b'\n' {
                code[at] = b'"';
            }
        }
        let (mut open, mut closers) = (Vec::new(), HashMap::new());
        for (at, byte) in code.iter().enumerate() {
            match byte {
                b'(' | b'[' | b'{' => open.push(at),
                b')' | b']' | b'}' => closers.extend(open.pop().map(|start| (start, at + 1))),
                _ => {}
            }
        }
        let code = String::from_utf8(code).expect("whole characters were blanked");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path, language, text, code, comments, strings, line_starts, closers }
    }

    /// The number of the line that holds this offset.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The extent of a line. Empty for one that does not exist.
    pub fn line(&self, number: u32) -> Range<usize> {
        let start = |index: usize| self.line_starts.get(index).copied().unwrap_or(self.text.len());
        start((number as usize).saturating_sub(1))..start(number as usize)
    }

    /// The offset just past the bracket that closes the one at `open`.
    pub fn close(&self, open: usize) -> usize {
        self.closers.get(&open).copied().unwrap_or(self.text.len())
    }

    /// The code and strings of a range, without comments or the spaces between words.
    pub fn tokens(&self, range: Range<usize>) -> String {
        let first = self.strings.partition_point(|string| string.end <= range.start);
        let (mut tokens, mut at) = (String::new(), range.start);
        for string in self.strings[first..].iter().take_while(|string| string.start < range.end) {
            let (start, end) = (string.start.max(at), string.end.min(range.end));
            tokens.extend(self.code[at..start].split_whitespace());
            tokens.extend(self.text[start..end].split('\r'));
            at = end;
        }
        tokens.extend(self.code[at..range.end].split_whitespace());
        tokens
    }
}

/// The comments and the strings of a text.
fn scan(language: Language, text: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    // A quote that is not closed on its line is no string: it may be prose in markup, or a lifetime.
    let token = match language {
        Language::Python => pattern!(
            r#"#.*|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\\r?.|[^\\"\n])*"|'(?:\\\r?.|[^\\'\n])*')"#
        ),
        Language::Script => pattern!(r#"(?m)(?:^|[ \t])#.*|"(?:\\.|[^\\"\n])*"|'[^'\n]*'"#),
        Language::Go => pattern!(r#"//.*|/\*(?s:.*?)\*/|`[^`]*`|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'"#),
        Language::JavaScript => pattern!(
            r#"//.*|/\*(?s:.*?)\*/|<!--(?s:.*?)-->|`(?s:\\.|[^\\`])*`|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'|[(,=:] ?/(?:\\.|[^\\/*>\n])(?:\\.|[^\\/\n])*/[a-z]*[.,;)]"#
        ),
        Language::Rust => {
            pattern!(r##"//.*|/\*(?s:.*?)\*/|\b[bc]?r#*"|"(?s:\\.|[^\\"])*"|'(?:\\.[^'\n]{0,8}|[^\\'\n])'"##)
        }
        Language::Braces => {
            pattern!(r#"//.*|/\*(?s:.*?)\*/|"""(?s:.*?)"""|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'"#)
        }
    };
    let (mut comments, mut strings, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(found) = token.find_at(text, at) {
        let (word, mut range) = (found.as_str(), found.range());
        match word.as_bytes()[0] {
            b'#' | b'/' | b'<' | b' ' | b'\t' => comments.push(range.clone()),
            b'"' | b'\'' | b'`' => strings.push(range.clone()),
            b'b' | b'c' | b'r' => {
                let closer = format!("\"{}", "#".repeat(word.matches('#').count()));
                range.end = text[range.end..].find(&closer).map_or(text.len(), |end| range.end + end + closer.len());
                strings.push(range.clone());
            }
            // A regular expression, matched with the marks on either side that tell it from a division.
            _ => {
                range = range.start + 1..range.end - 1;
                strings.push(range.clone());
            }
        }
        at = range.end;
    }
    (comments, strings)
}

/// A source file before and after a change, followed across a rename.
pub struct Pair<'a> {
    pub before: Option<Source<'a>>,
    pub after: Option<Source<'a>>,
    /// The entry of the old path, and that of the new. They are the same unless the file was renamed.
    pub old: &'a FileChange,
    pub new: &'a FileChange,
}

impl Pair<'_> {
    pub fn edits(&self) -> Vec<Edit> {
        let mut edits = vec![self.old.edit(), self.new.edit()];
        edits.dedup();
        edits
    }
}

pub fn pairs(change: &Change) -> Vec<Pair<'_>> {
    let by_path: HashMap<_, _> = change.files.iter().map(|file| (&file.path, file)).collect();
    let moved: HashMap<_, _> = change.renames.iter().filter_map(|(old, new)| Some((old, *by_path.get(new)?))).collect();
    let arrived: HashSet<_> = moved.values().map(|file| &file.path).collect();
    let pair = |old| {
        let old: &FileChange = old;
        let new = moved.get(&old.path).copied().unwrap_or(old);
        let (before, after) = (Source::of(&old.path, old.before.as_ref()), Source::of(&new.path, new.after.as_ref()));
        (before.is_some() || after.is_some()).then_some(Pair { before, after, old, new })
    };
    change.files.iter().filter(|file| !arrived.contains(&file.path)).filter_map(pair).collect()
}

/// A multiset, for matching what a change removes with what it adds.
pub struct Bag<T>(HashMap<T, usize>);

impl<T: std::hash::Hash + Eq> Bag<T> {
    /// Takes one out, if there is one.
    pub fn take(&mut self, item: &T) -> bool {
        self.0.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

impl<T: std::hash::Hash + Eq> FromIterator<T> for Bag<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut counts = HashMap::new();
        items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
        Self(counts)
    }
}
