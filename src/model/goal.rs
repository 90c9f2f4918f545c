//! What a sound gate cannot see: code that no claim covers, and behaviour that the goal forbids.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::reading::Place;

/// Completeness: the functions that no probe executes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Frontier {
    /// How many functions were looked at.
    pub functions: usize,
    /// Largest first.
    pub uncovered: Vec<Uncovered>,
    /// Why there is no measurement. That is never complete.
    pub broken: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Uncovered {
    /// `path::function`.
    pub id: String,
    pub place: Place,
    /// Its lines of code.
    pub lines: usize,
    /// Why a person has put it off.
    pub deferred: Option<String>,
}

impl Frontier {
    pub fn open(&self) -> impl Iterator<Item = &Uncovered> {
        self.uncovered.iter().filter(|function| function.deferred.is_none())
    }
}

/// Fidelity: what became of one goal counterexample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counterexample {
    pub name: String,
    pub fate: Fate,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Refused,
    /// Divergence.
    Accepted,
    /// Its command gave no answer.
    Broken,
}
