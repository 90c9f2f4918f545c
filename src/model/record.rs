//! Run records: what each cycle that changed something did, and how things then stood.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    controller::Course,
    ids::{ClaimId, CommitId},
    report::Spend,
    verdict::GateResult,
};

pub const SCHEMA: &str = "gap-loop.run.v1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunRecord {
    pub schema: String,
    /// From 1, with none left out.
    pub cycle: usize,
    #[schemars(with = "String")]
    pub at: jiff::Timestamp,
    pub base: CommitId,
    pub head: CommitId,
    /// Each attempt by an agent that counted.
    pub attempts: Vec<Tried>,
    /// Changes that the gate passed, those of `fix` commands included.
    pub staged: usize,
    pub refused: usize,
    pub closed: Vec<ClaimId>,
    pub spend: Spend,
    pub measures: Measures,
    /// What the controller made of the history up to here.
    pub course: Course,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tried {
    pub claim: ClaimId,
    pub by: String,
    /// Some of its work was staged or held.
    pub progressed: bool,
    /// The gap has since gone to a person: it is parked, or has a question.
    pub handed_over: bool,
}

/// How the staging branch stands. These are also the names that a `condition` may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measures {
    pub gate: GateResult,
    pub score: f64,
    pub threshold: f64,
    /// Gaps.
    pub open: usize,
    pub closed: usize,
    pub parked: usize,
    /// Requirements that no claim covers yet.
    pub drafts: usize,
    /// Failing tests and script probes.
    pub failed: usize,
    pub findings: usize,
    /// Regressions, unclaimed failures, and whatever gives no sound verdict.
    pub unsound: usize,
    /// HARD trouble that waits for a person, such as approvals and questions.
    pub hard: usize,
    /// Everything that waits for a person.
    pub tickets: usize,
    /// Functions that no probe executes, and that nobody has deferred. Null if not measured.
    pub uncovered: Option<usize>,
    /// Goal counterexamples that are accepted. Null if not measured.
    pub divergent: Option<usize>,
    /// How many of those a staged fix is to blame for.
    pub diverged: usize,
    /// Gaps that wait for nothing.
    pub ready: usize,
    /// Whether another cycle would find something to do.
    pub has_work: bool,
}

impl Measures {
    /// What no `condition` can do without.
    pub fn is_sound(&self) -> bool {
        self.gate == GateResult::Pass
            && self.score >= self.threshold
            && self.unsound + self.hard + self.divergent.unwrap_or(0) == 0
    }

    pub fn is_settled(&self) -> bool {
        self.open + self.drafts + self.tickets + self.uncovered.unwrap_or(0) == 0 && !self.has_work
    }
}

impl RunRecord {
    /// Agents were called, or something was staged.
    pub fn has_worked(&self) -> bool {
        !self.attempts.is_empty() || self.staged > 0 || self.spend.calls > 0
    }

    pub fn has_progressed(&self) -> bool {
        self.staged > 0 || self.attempts.iter().any(|tried| tried.progressed || tried.handed_over)
    }
}
