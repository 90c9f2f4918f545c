//! The parts that an agent can be asked to play.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Changes code to close a gap.
    Sculptor,
    /// Proposes a change on a panel, without seeing the other proposals.
    Expert,
    /// Weighs a panel's proposals.
    Arbiter,
    /// Reviews fixes that it had no part in.
    Auditor,
    /// Writes probes and traps for drafts.
    Prober,
    /// Reads a goal or a gap, and answers with claims.
    Analyst,
}

impl Role {
    /// The other roles only judge, and get a tree that they cannot write.
    pub fn edits(self) -> bool {
        matches!(self, Self::Sculptor | Self::Expert | Self::Prober)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sculptor => "sculptor",
            Self::Expert => "expert",
            Self::Arbiter => "arbiter",
            Self::Auditor => "auditor",
            Self::Prober => "prober",
            Self::Analyst => "analyst",
        })
    }
}
