//! What a measurement, a gate and a cycle can conclude.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a probe showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Green,
    Red,
    Skip,
    Broken,
    Stale,
    Flaky,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Green => "GREEN",
            Self::Red => "RED",
            Self::Skip => "SKIP",
            Self::Broken => "BROKEN",
            Self::Stale => "STALE",
            Self::Flaky => "FLAKY",
        })
    }
}

/// What the gate decided, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateResult {
    Pass,
    Held,
    Fail,
}

impl fmt::Display for GateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Held => "held",
            Self::Fail => "fail",
        })
    }
}

/// How a cycle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Stop {
    #[serde(rename = "STOP-DONE")]
    Done,
    #[serde(rename = "CONTINUE")]
    Continue,
    #[serde(rename = "STOP-HITL")]
    Hitl,
    #[serde(rename = "STOP-ERROR")]
    Error,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "STOP-DONE",
            Self::Continue => "CONTINUE",
            Self::Hitl => "STOP-HITL",
            Self::Error => "STOP-ERROR",
        })
    }
}
