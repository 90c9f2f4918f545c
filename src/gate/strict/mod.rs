//! The rules for machine-written changes that need no run: they read the diff.

mod deleted_code;
mod escaping_link;
mod functions;
mod inline_test;
mod manifest;
mod oversized_diff;
mod paths;
mod protected_path;
mod rust_items;
mod skips;
mod source;
mod suppression;
#[cfg(test)]
mod tests;

pub use escaping_link::escaping_links;
pub use functions::function_bodies;
pub use paths::is_test_file;

use crate::model::{
    change::Change,
    claim::Globs,
    objection::Objection,
    reading::{Finding, Reading},
};

/// What the rules know besides the diff.
pub struct Scope<'a> {
    /// The config's `protect`.
    pub protect: &'a Globs,
    /// How many lines may be added and removed in all.
    pub max_lines: usize,
    /// Whether a linter may be among what is measured. If not, its suppressions hide nothing from the gate.
    pub is_linted: bool,
    /// The suites' commands. A script that one of them runs is protected.
    pub commands: Vec<&'a str>,
    /// What the suites reported at the base: where the tests are, and which code a linter calls dead.
    pub base: Vec<&'a Reading>,
    /// What they report after the change. Empty if it is not measured yet.
    pub head: Vec<&'a Reading>,
}

pub fn review(change: &Change, scope: &Scope) -> Vec<Objection> {
    let pairs = source::pairs(change);
    let mut objections = protected_path::check(change, scope);
    // What is wrong inside a protected file is already said, and one approval covers it.
    let mut inside = inline_test::check(&pairs);
    inside.extend(deleted_code::check(&pairs, scope));
    let protected: std::collections::HashSet<_> = objections.iter().filter_map(path_of).collect();
    inside.retain(|objection| path_of(objection).is_none_or(|path| !protected.contains(path)));
    objections.extend(inside);
    objections.extend(suppression::check(&pairs, scope.is_linted));
    objections.extend(escaping_links(change));
    objections.extend(oversized_diff::check(change, scope.max_lines));
    objections
}

/// The suppressions and skip markers that the change adds or widens.
pub fn suppressions(change: &Change, is_linted: bool) -> Vec<Objection> {
    suppression::check(&source::pairs(change), is_linted)
}

fn path_of(objection: &Objection) -> Option<&str> {
    objection.place.as_ref().map(|place| place.path.as_str())
}

fn findings<'a>(readings: &[&'a Reading]) -> impl Iterator<Item = &'a Finding> {
    readings.iter().flat_map(|reading| reading.findings())
}

/// Words are ASCII here: Unicode's word class is slow to compile, and its boundary is slow to match.
pub(crate) fn compile(pattern: &str) -> regex::Regex {
    let ascii = pattern.replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)");
    regex::Regex::new(&ascii).expect("a built-in pattern is valid")
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::gate::strict::compile($text));
        &*PATTERN
    }};
}
pub(crate) use pattern;
