//! Rewrites the changed fields of one ledger entry, and leaves its other lines as they are.

use anyhow::{Context, Result};
use serde_yaml::{Mapping, Value};
use yamlpatch::{Op, Patch};

use super::ledger::Entry;

pub(super) fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

pub(super) fn dash_indent(item: &str) -> usize {
    item.lines().find(|line| line.trim_start().starts_with('-')).map_or(0, indent_of)
}

/// The item with its dash at `indent`.
pub(super) fn indented(item: &str, indent: usize) -> String {
    let old = dash_indent(item);
    let moved = |line: &str| match line {
        "" => "\n".to_owned(),
        line if old == indent => format!("{line}\n"),
        line => format!("{:indent$}{}\n", "", &line[old.min(indent_of(line))..]),
    };
    item.lines().map(moved).collect()
}

/// Patches one item at a time, so that the cost of an edit does not grow with the ledger. `read`
/// gives the entry that an item's text stands for.
pub(super) fn patch(item: &str, entry: &Entry, wanted: &Entry, read: impl Fn(&str) -> Option<Entry>) -> Result<String> {
    if entry == wanted {
        return Ok(item.to_owned());
    }
    let (mut fields, new) = (entry.fields()?, wanted.fields()?);
    let gone = fields.keys().filter(|key| !new.contains_key(key));
    let changed: Vec<_> = gone.chain(new.keys().filter(|key| fields.get(key) != new.get(key))).cloned().collect();
    let mut text = indented(item, 0);
    for key in changed {
        let (name, value) = (key.as_str().context("a key is not text")?, new.get(&key));
        match value {
            Some(value) => fields.insert(key.clone(), value.clone()),
            None => fields.remove(&key),
        };
        let is_right = |text: &String| read(text).and_then(|entry| entry.fields().ok()).as_ref() == Some(&fields);
        // The library keeps a comment on the value's own line, but does not handle every way of folding a value.
        let tries = by_library(&text, name, value).into_iter().chain(by_lines(&text, name, value));
        match tries.into_iter().find(is_right) {
            Some(patched) => text = patched,
            None => return Ok(indented(&(comments(item) + &wanted.to_item()?), dash_indent(item))),
        }
    }
    Ok(indented(&text, dash_indent(item)))
}

fn by_library(text: &str, name: &str, value: Option<&Value>) -> Option<String> {
    let (document, route) = (yamlpath::Document::new(text).ok()?, yamlpath::route![0usize, name]);
    let patch = match value.cloned() {
        None => Patch { route, operation: Op::Remove },
        Some(value) if document.query_exists(&route) => Patch { route, operation: Op::Replace(value) },
        Some(value) => Patch { route: yamlpath::route![0usize], operation: Op::Add { key: name.to_owned(), value } },
    };
    Some(yamlpatch::apply_yaml_patches(&document, &[patch]).ok()?.source().to_owned())
}

/// The item with the key's lines replaced: first without the lines at their end that look like comments, then with.
fn by_lines(text: &str, name: &str, value: Option<&Value>) -> Vec<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let margin = |line: &str| line.len() - line.strip_prefix('-').unwrap_or(line).trim_start_matches(' ').len();
    let is_blank = |line: &str| matches!(line.trim().chars().next(), None | Some('#' | '-'));
    let first_key = lines.iter().find(|line| !is_blank(&line[margin(line)..]));
    let column = first_key.map_or(2, |line| margin(line));
    let is_key = |line: &str| margin(line) == column && !is_blank(&line[column..]) && line.contains(':');
    let is_ours =
        |line: &&str| is_key(line) && line[column..].strip_prefix(name).is_some_and(|rest| rest.starts_with(':'));
    let start = lines.iter().rposition(is_ours).unwrap_or(lines.len());
    let end = (start + 1..lines.len()).find(|&at| is_key(lines[at])).unwrap_or(lines.len());
    let is_block = lines.get(start).is_some_and(|line| line.contains(": >") || line.contains(": |"));
    let is_comment = |line: &str| {
        line.trim().is_empty() || (line.trim().starts_with('#') && !(is_block && indent_of(line) > column))
    };
    let code_end = (start..end).rfind(|&at| !is_comment(lines[at])).map_or(end, |last| last + 1);
    let field = value.and_then(|value| serde_yaml::to_string(&Mapping::from_iter([(name.into(), value.clone())])).ok());
    let mut written: String = field.unwrap_or_default().lines().map(|line| format!("{:column$}{line}\n", "")).collect();
    if lines.get(start).is_some_and(|line| line.starts_with('-')) {
        written = format!("-{}", written.get(1..).unwrap_or("\n"));
    }
    [code_end, end].map(|end| lines[..start].concat() + &written + &lines[end..].concat()).into()
}

/// For an entry that has to be written anew, so that its comments survive above it.
fn comments(item: &str) -> String {
    let comment =
        |line: &str| Some(format!("{}\n", line[line.find(" #").or(line.starts_with('#').then_some(0))?..].trim()));
    item.lines().filter_map(comment).collect()
}
