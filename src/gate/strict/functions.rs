//! Where a file's functions are, as far as layout and brackets tell.

use std::ops::{Range, RangeInclusive};

use super::{
    pattern,
    source::{Language, Source},
};

pub struct Function<'a> {
    pub name: &'a str,
    /// From its header to its end.
    pub lines: RangeInclusive<u32>,
    pub body: Range<usize>,
}

pub fn find<'a>(source: &'a Source) -> Vec<Function<'a>> {
    let header = match source.language {
        Language::Python => pattern!(r"\bdef\s+(\w+)\s*(?:\[[^\]]*\])?\("),
        Language::Rust => pattern!(r"\bfn\s+(\w+)\s*(?:<[^{;]*?>)?\s*\("),
        Language::Go => pattern!(r"(?m)^func\s*(?:\([^)]*\)\s*)?(\w+)(?:\[[^\]]*\])?\("),
        Language::JavaScript | Language::Braces => {
            pattern!(r"([\w$]+)\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?(?:<[\w\s,]*>)?\(")
        }
        Language::Script => return Vec::new(),
    };
    let function = |found: regex::Captures<'a>| {
        let name = found.get(1).filter(|name| {
            !pattern!(r"^(if|for|while|switch|catch|with|function|async|when|try|return)$").is_match(name.as_str())
        })?;
        let after_parameters = source.close(found.get_match().end() - 1);
        let opener = match source.language {
            Language::Python => pattern!(r"^[^:]*:"),
            Language::Rust => pattern!(r"^(?:[^{};\[]|\[[^\]]*\])*\{"),
            Language::Go => pattern!(r"^(?:[^{\n]|\{\})*?\s\{"),
            _ => pattern!(r"^\s*(?::[^{};=\n]*|throws[\w\s,.]*)?(?:=>\s*)?\{"),
        };
        let start = after_parameters + opener.find(&source.code[after_parameters..])?.end();
        let first = source.line_at(name.start());
        let end = match source.language {
            Language::Python => end_of_indented(source, first, start),
            _ => source.code.floor_char_boundary(source.close(start - 1) - 1).max(start),
        };
        Some(Function { name: name.as_str(), lines: first..=source.line_at(end), body: start..end })
    };
    header.captures_iter(&source.code).filter_map(function).collect()
}

/// Each function of a file: its name, its header's line, and the lines from its first statement to its end.
pub fn function_bodies(path: &str, text: &str) -> Vec<(String, u32, RangeInclusive<u32>)> {
    let Some(source) = Language::of(path).map(|language| Source::new(path, language, text)) else { return Vec::new() };
    let body = |function: Function| {
        let start = function.body.end - source.code[function.body.clone()].trim_start().len();
        let (first, last) = function.lines.into_inner();
        (function.name.to_owned(), first, source.line_at(start).min(last)..=last)
    };
    find(&source).into_iter().map(body).collect()
}

/// The end of the last line that is indented under the header.
fn end_of_indented(source: &Source, header: u32, body: usize) -> usize {
    let code = |number| source.code[source.line(number)].trim_end();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (depth, first) = (indent(code(header)), source.line_at(body));
    // A string or a bracket may close further left than the code that it is in.
    let is_inside =
        |line: &str| line.is_empty() || indent(line) > depth || line.trim_start().starts_with(['"', ')', ']', '}']);
    let inside = (first + 1..=source.line_count()).take_while(|&number| is_inside(code(number)));
    let last = inside.filter(|&number| !code(number).is_empty()).last().unwrap_or(first);
    (source.line(last).start + code(last).len()).max(body)
}
