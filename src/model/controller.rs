//! The stopping controller: a pure function from the run records to what the loop does next.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    condition::Condition,
    ids::ClaimId,
    record::{Measures, RunRecord},
    text::{count, some_of},
};

/// A gap has stalled once this many cycles in a row have tried it in vain.
const STALL: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Course {
    Continue,
    /// These gaps have stalled while others wait, so they go to the back of the queue.
    Pivot {
        from: Vec<ClaimId>,
    },
    /// Staged work accepts a goal counterexample, so the branch goes back to its last green commit.
    Revert,
    Succeed,
    /// All that remains needs a person.
    Wait,
    /// No more work is done until a person resumes.
    Halt {
        watchdog: Watchdog,
        after: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Watchdog {
    Cycles,
    Failures,
    Growth,
}

pub struct Policy {
    /// How many cycles in a row each watchdog allows.
    pub cycles: usize,
    pub failures: usize,
    pub growth: usize,
    /// How many cycles were on record when a person last resumed.
    pub resumed: usize,
    /// What counts as done, in place of "every gap is settled".
    pub condition: Option<Condition>,
}

impl Policy {
    pub fn is_done(&self, now: &Measures) -> bool {
        now.is_sound() && self.condition.as_ref().map_or_else(|| now.is_settled(), |condition| condition.holds(now))
    }
}

/// `history` is oldest first. Only what was measured counts, never an earlier verdict.
pub fn decide(history: &[RunRecord], policy: &Policy) -> Course {
    let Some(now) = history.last().map(|record| &record.measures) else { return Course::Continue };
    if now.diverged > 0 {
        Course::Revert
    } else if policy.is_done(now) {
        Course::Succeed
    } else if !now.has_work {
        Course::Wait
    } else {
        watchdog(history, policy).or_else(|| pivot(history, policy)).unwrap_or(Course::Continue)
    }
}

/// The cycles that did work since the loop last came to rest or was resumed, newest first, with their places.
fn streak<'a>(history: &'a [RunRecord], policy: &Policy) -> impl Iterator<Item = (usize, &'a RunRecord)> {
    let resumed = policy.resumed;
    let unbroken = move |(_, record): &(usize, &RunRecord)| record.measures.has_work && record.cycle > resumed;
    history.iter().enumerate().rev().take_while(unbroken).filter(|(_, record)| record.has_worked())
}

/// The watchdog that forbids more work, if one does.
pub fn watchdog(history: &[RunRecord], policy: &Policy) -> Option<Course> {
    let streak = || streak(history, policy);
    let backlog = |record: &RunRecord| record.measures.open + record.measures.drafts;
    let has_grown = |&(at, record): &(usize, &RunRecord)| at > 0 && backlog(record) > backlog(&history[at - 1]);
    let counts = [
        (Watchdog::Failures, streak().take_while(|(_, record)| !record.has_progressed()).count(), policy.failures),
        (Watchdog::Growth, streak().take_while(has_grown).count(), policy.growth),
        (Watchdog::Cycles, streak().count(), policy.cycles),
    ];
    counts.into_iter().find(|(_, seen, most)| seen >= most).map(|(watchdog, after, _)| Course::Halt { watchdog, after })
}

fn pivot(history: &[RunRecord], policy: &Policy) -> Option<Course> {
    let window: Vec<_> = streak(history, policy).map(|(_, record)| record).take(STALL).collect();
    let last = history.last().filter(|last| last.has_worked() && window.len() == STALL)?;
    let has_failed = |record: &RunRecord, claim: &ClaimId| {
        record.attempts.iter().any(|tried| &tried.claim == claim && !tried.progressed && !tried.handed_over)
    };
    let tried = last.attempts.iter().map(|tried| &tried.claim);
    let from: Vec<_> = tried.filter(|claim| window.iter().all(|record| has_failed(record, claim))).cloned().collect();
    let others_wait = last.measures.ready > last.attempts.iter().filter(|tried| has_failed(last, &tried.claim)).count();
    (others_wait && !from.is_empty()).then_some(Course::Pivot { from })
}

impl fmt::Display for Course {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continue => f.write_str("continue: there is work for another cycle"),
            Self::Pivot { from } => {
                write!(f, "pivot: no progress on {} in {STALL} cycles, so other gaps go first", some_of(from, 5))
            }
            Self::Revert => f.write_str("revert: staged work accepted a goal counterexample"),
            Self::Succeed => f.write_str("succeed: the measurements show that the work is done"),
            Self::Wait => f.write_str("wait: all that remains needs a person"),
            Self::Halt { watchdog, after } => {
                let (what, key) = match watchdog {
                    Watchdog::Cycles => ("ran without a pause", "cycles"),
                    Watchdog::Failures => ("made no progress", "failures"),
                    Watchdog::Growth => ("ended with more gaps and drafts than the one before", "growth"),
                };
                write!(f, "halt: {} in a row {what}, which is the limit `watchdogs.{key}`", count(*after, "cycle"))
            }
        }
    }
}
