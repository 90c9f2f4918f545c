//! The one value that every renderer reads, and the shape of `--format json`.
//!
//! A cycle's report describes the staging branch as it stands, whichever cycle did the work. So a
//! cycle that changes nothing makes the same report as the last, apart from [`Report::cycle`].

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    claim::{Severity, Status},
    controller::Course,
    goal::{Counterexample, Frontier},
    ids::{ClaimId, CommitId, Digest},
    objection::{Held, Objection},
    reading::Counts,
    record::RunRecord,
    score::Score,
    spec::{Admission, DraftRow},
    verdict::{GateResult, Stop, Verdict},
};

pub const SCHEMA: &str = "gap-loop.report.v1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub schema: String,
    /// The gate's result. For a cycle, that of the staging branch against the default branch.
    pub result: GateResult,
    /// How a cycle ended. Null for other commands.
    pub stop: Option<Stop>,
    /// Why gap-loop could not do its job.
    pub error: Option<String>,
    pub base: Option<CommitId>,
    /// The commit that was judged. Null for a working tree.
    pub head: Option<CommitId>,
    pub suites: Vec<SuiteRow>,
    pub claims: Vec<ClaimRow>,
    /// Requirements that no claim covers.
    pub drafts: Vec<DraftRow>,
    /// What `claimify` made of its sources. Null for other commands.
    pub admission: Option<Admission>,
    /// What fails the gate.
    pub worse: Vec<Objection>,
    /// What holds the gate until a person approves it.
    pub held: Vec<Held>,
    pub better: Vec<String>,
    /// Faults that the base has too.
    pub inherited: Vec<Objection>,
    /// Tests and claims whose verdict changed on a rerun of one tree.
    pub flaky: Vec<String>,
    pub score: Option<Score>,
    /// The fixes on the staging branch, oldest first.
    pub fixes: Vec<Fix>,
    /// For each gap that is still open, the last change that the gate refused.
    pub refused: Vec<Refusal>,
    /// The attempts on each claim that is open or has a fix on the branch, oldest first.
    pub attempts: BTreeMap<ClaimId, Vec<AttemptRow>>,
    /// What needs a person, most urgent first.
    pub tickets: Vec<Ticket>,
    /// The backlog after each cycle that changed anything, oldest first.
    pub history: Vec<Burndown>,
    /// What agents have cost over all cycles.
    pub spend: Spend,
    /// The controller's verdict.
    pub course: Option<Course>,
    /// Completeness. Null when it was not measured.
    pub frontier: Option<Frontier>,
    /// Fidelity. Empty when it was not measured.
    pub counterexamples: Vec<Counterexample>,
    /// Run records, oldest first: all for `status`, and the last for `decide`.
    pub runs: Vec<RunRecord>,
    /// What this invocation did.
    pub cycle: Option<Activity>,
    /// What confined the probes and agents.
    pub sandbox: Option<String>,
    pub notes: Vec<String>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: SCHEMA.to_owned(),
            result: GateResult::Fail,
            stop: None,
            error: None,
            base: None,
            head: None,
            suites: Vec::new(),
            claims: Vec::new(),
            drafts: Vec::new(),
            admission: None,
            worse: Vec::new(),
            held: Vec::new(),
            better: Vec::new(),
            inherited: Vec::new(),
            flaky: Vec::new(),
            score: None,
            fixes: Vec::new(),
            refused: Vec::new(),
            attempts: BTreeMap::new(),
            tickets: Vec::new(),
            history: Vec::new(),
            spend: Spend::default(),
            course: None,
            frontier: None,
            counterexamples: Vec::new(),
            runs: Vec::new(),
            cycle: None,
            sandbox: None,
            notes: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteRow {
    pub name: String,
    pub kind: SuiteKind,
    pub broken: bool,
    /// Why it is broken.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
    /// The counts at the base.
    pub before: Option<Counts>,
}

/// What a suite's counts are of. Script probes count as passed, failed and skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SuiteKind {
    Tests,
    Findings,
    Probes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimRow {
    pub id: ClaimId,
    pub suite: String,
    pub title: String,
    pub status: Status,
    pub severity: Severity,
    /// Null when it was not measured.
    pub verdict: Option<Verdict>,
    /// One line on the verdict, such as `3 tests fail`.
    pub detail: String,
    /// Attempts since it was opened or last retried.
    pub attempts: usize,
    pub parked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fix {
    pub claim: ClaimId,
    pub title: String,
    pub commit: CommitId,
    /// `fix command`, or `agent NAME`.
    pub by: String,
    /// The claims that it closed. Empty for progress.
    pub closed: Vec<ClaimId>,
    /// What was measured, such as `tests-format: 3 → 0 failing tests`.
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub claim: ClaimId,
    pub by: String,
    pub objections: Vec<Objection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptRow {
    pub by: String,
    /// `completed`, `blocked` or `max_rounds`.
    pub ending: String,
    /// Its route, panel, rounds and audit.
    pub observed: Vec<String>,
}

/// Something that only a person can move forward.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ticket {
    /// The same for as long as the cause lasts. Letters, digits and `-_.:` only.
    pub key: String,
    pub kind: TicketKind,
    pub claim: Option<ClaimId>,
    pub title: String,
    pub reason: String,
    /// What `approve` and `reject` take.
    pub digest: Option<Digest>,
    /// The held change.
    pub diff: Option<String>,
    /// What was tried and observed, oldest first.
    pub journal: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TicketKind {
    /// A change waits for `approve` or `reject`.
    Approval,
    /// An agent or a spec leaves a question that waits for `decide`.
    Question,
    /// The staging branch conflicts with the default branch, or fails the gate.
    Staging,
    /// A watchdog has halted the loop, which waits for `resume`.
    Watchdog,
    /// A goal counterexample is accepted.
    Divergence,
    /// A suite or probe gives no verdict.
    Broken,
    /// The gap's attempts are spent, or a person parked it.
    Parked,
    Flaky,
    /// Nothing that is configured can work on the gap or prove it.
    Unworkable,
    /// No claim covers a function or a requirement.
    Uncovered,
    /// The staging branch waits for review before more work is done or the loop ends.
    Review,
}

impl TicketKind {
    /// HARD trouble goes to a person at once. No further attempt could dissolve it.
    pub fn is_hard(self) -> bool {
        matches!(self, Self::Approval | Self::Question | Self::Staging | Self::Watchdog | Self::Divergence)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Burndown {
    #[schemars(with = "String")]
    pub at: jiff::Timestamp,
    pub gaps: usize,
    pub failed: usize,
    pub findings: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spend {
    pub calls: u32,
    /// The cost of the calls that reported one.
    pub dollars: f64,
    /// Calls whose cost is unknown.
    pub unpriced: u32,
}

impl std::ops::AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.dollars += other.dollars;
        self.unpriced += other.unpriced;
    }
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.unpriced {
            0 => write!(f, "${:.2}", self.dollars),
            all if all == self.calls => f.write_str("cost unknown"),
            some => write!(f, "${:.2} and {} of unknown cost", self.dollars, super::text::count(some as usize, "call")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub staged: usize,
    pub refused: usize,
    pub spend: Spend,
}
