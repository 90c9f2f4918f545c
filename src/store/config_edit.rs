//! Adds to a config's text, and keeps all else in it as it was.

use anyhow::{Context, Result};
use serde_yaml::{Mapping, Value};
use yamlpatch::{Op, Patch};

use super::{
    config::Config,
    patch::indent_of,
    project::{HOME, Project},
    source::{Source, join},
};

impl Project {
    /// The config in the working tree, or an empty file in its place.
    pub fn config_source(&self) -> Result<Source> {
        let stem = join(&self.prefix, &format!("{HOME}/config")).unwrap_or_default();
        Ok(self.disk().read_yaml(&stem)?.unwrap_or_else(|| Source::empty(format!("{stem}.yaml"))))
    }
}

/// The config with this suite, which is for script probes if it is new.
pub fn with_suite(source: &Source, name: &str) -> Result<Source> {
    if !source.text.is_empty() && Config::parse(source)?.suites.contains_key(name) {
        return Ok(source.clone());
    }
    with_key(source, &["suites", name], Value::Mapping(Mapping::new()))
}

/// The config with a key that it lacks. The mappings on the way to it are made as needed.
pub fn with_key(source: &Source, route: &[&str], value: Value) -> Result<Source> {
    let text = if source.text.is_empty() { "version: 1\n" } else { &source.text };
    let mut wanted: Value = serde_yaml::from_str(text)?;
    let known = |depth: &usize| route[..*depth].iter().fold(&wanted, |value, key| &value[*key]).is_mapping();
    let depth = (0..route.len()).rev().find(known).unwrap_or(0);
    *route.iter().fold(&mut wanted, |value, key| &mut value[*key]) = value;
    let at = |depth: usize| route[..depth].iter().fold(&wanted, |value, key| &value[*key]).clone();
    let to = |depth: usize| yamlpath::Route::from(route[..depth].iter().map(|&key| key.into()).collect::<Vec<_>>());
    let document = yamlpath::Document::new(text)?;
    let field = |depth: usize| serde_yaml::to_string(&Mapping::from_iter([(route[depth].into(), at(depth + 1))]));
    let mut tries = Vec::new();
    match document.query_key_only(&to(depth)).ok().filter(|_| depth > 0) {
        Some(parent) => tries.extend(spliced(text, parent.location.point_span.0, &field(depth)?, &field(depth - 1)?)),
        None => tries.push(format!("{}\n{}", text.trim_end(), field(0)?)),
    }
    // The library handles flow style, and lines do not.
    let add = Patch { route: to(depth), operation: Op::Add { key: route[depth].to_owned(), value: at(depth + 1) } };
    tries.extend(yamlpatch::apply_yaml_patches(&document, &[add]).ok().map(|document| document.source().to_owned()));
    let edited = tries
        .into_iter()
        .map(|text| source.with_text(text))
        .find(|edited| serde_yaml::from_str::<Value>(&edited.text).is_ok_and(|read| read == wanted))
        .with_context(|| format!("could not add `{}` to {}; add it by hand", route.join("."), source.path))?;
    Config::parse(&edited)?;
    Ok(edited)
}

/// The text with `child` at the end of the block under the key at this row and column. With no such
/// block, `whole` takes the place of the key's line.
fn spliced(text: &str, (row, column): (usize, usize), child: &str, whole: &str) -> Option<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let is_code = |at: &usize| !matches!(lines[*at].trim().chars().next(), None | Some('#'));
    let block: Vec<_> =
        (row + 1..lines.len()).filter(is_code).take_while(|&at| indent_of(&lines[at]) > column).collect();
    let (span, indent, new) = match block.first().zip(block.last()) {
        Some((&first, &last)) => (last + 1..last + 1, indent_of(&lines[first]), child),
        None if lines.get(row)?.contains(" #") => return None,
        None => (row..row + 1, column, whole),
    };
    lines.splice(span, new.lines().map(|line| format!("{:indent$}{line}", "")));
    Some(lines.join("\n") + "\n")
}
