//! What gap-loop uses of a `recurve.toml`, with recurve's defaults.

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub project: Project,
    pub target: Target,
    pub reads: IndexMap<String, Reads>,
    pub suites: IndexMap<String, Suite>,
    pub sculpts: IndexMap<String, Sculpt>,
    pub gate: Gate,
    #[serde(flatten)]
    pub others: IndexMap<String, serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Project {
    pub default_reads: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    pub tree: String,
    pub sacred: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reads {
    pub method: String,
    /// From the suite's folder. The sources are from the target's tree.
    pub artifact: String,
    pub source: String,
    pub sources: Vec<String>,
    pub suffixes: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Suite {
    pub dir: Option<String>,
    pub rebuild: String,
    pub harness: Vec<String>,
    pub reads: IndexMap<String, Reads>,
}

/// A second tree, with commands of its own.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sculpt {
    pub tree: String,
    pub rebuild: String,
    pub gate: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub traps: String,
}
