//! Adds to a config's text, and keeps all else in it as it was.

use anyhow::{Context, Result};
use serde_yaml::{Mapping, Value};
use yamlpatch::{Op, Patch};

use super::{
    config::Config,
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
    // The patcher cannot add to every style of mapping, but it can replace one.
    let patches = [
        Patch { route: to(depth), operation: Op::Add { key: route[depth].to_owned(), value: at(depth + 1) } },
        Patch { route: to(depth + 1), operation: Op::Replace(at(depth + 1)) },
        Patch { route: to(depth.max(1)), operation: Op::Replace(at(depth.max(1))) },
    ];
    let patched = patches.into_iter().filter_map(|patch| yamlpatch::apply_yaml_patches(&document, &[patch]).ok());
    let edited = patched
        .map(|document| source.with_text(document.source().to_owned()))
        .find(|edited| serde_yaml::from_str::<Value>(&edited.text).is_ok_and(|read| read == wanted))
        .with_context(|| format!("could not add `{}` to {}; add it by hand", route.join("."), source.path))?;
    Config::parse(&edited)?;
    Ok(edited)
}
