//! The parts of the config that say when the loop stops.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::yaml;
use crate::model::claim::Globs;

/// Each is a number of cycles in a row, after which the loop halts until a person resumes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Watchdogs {
    /// Cycles that did work and left more to do.
    pub cycles: NonZeroUsize,
    /// Cycles that staged, held and parked nothing. The default is twice `limits.iterations`.
    pub failures: Option<NonZeroUsize>,
    /// Cycles that did work and ended with more gaps and drafts than the one before.
    pub growth: NonZeroUsize,
}

impl Default for Watchdogs {
    fn default() -> Self {
        const { Self { cycles: NonZeroUsize::new(200).unwrap(), failures: None, growth: NonZeroUsize::new(5).unwrap() } }
    }
}

/// Suites and probes leave lcov or Cobertura reports in the folder `$GAP_LOOP_COVERAGE`, when that is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Coverage {
    /// Runs after them, to turn raw data in that folder into a report.
    pub collect: Option<String>,
    /// The files whose functions must be covered. The default is every file in the reports but tests.
    #[serde(deserialize_with = "yaml::list")]
    pub paths: Globs,
    /// Functions that need no probe, as `path::function` with `*` for any text, each with its reason.
    #[serde(deserialize_with = "yaml::unique_keys")]
    pub deferred: IndexMap<String, String>,
}

impl Coverage {
    /// Whether fewer functions could be found uncovered under `new`.
    pub fn is_loosened_by(&self, new: Option<&Self>) -> bool {
        new.is_none_or(|new| {
            let (old_paths, new_paths) = (self.paths.patterns(), new.paths.patterns());
            new.collect != self.collect
                || old_paths.is_empty() != new_paths.is_empty()
                || old_paths.iter().any(|path| !new_paths.contains(path))
                || new.deferred.keys().any(|id| !self.deferred.contains_key(id))
        })
    }
}
