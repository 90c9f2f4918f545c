//! The end of an attempt: its best change lands, and the state gets its journal and decision record.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Cycle,
    attempt::{Candidate, Outcome, Task},
    clerk::Clerk,
    promote, report,
};
use crate::{
    model::{
        objection::Objection,
        rule::Rule,
        sentinel::{Alert, Step},
        text::{clip, count},
    },
    store::{
        review::Review,
        state::{Attempt, Ending, Question},
    },
};

const MOST_PATCH_BYTES: usize = 200_000;
const MOST_RISK_BYTES: usize = 1000;

/// An attempt that is over. Apart from its best change, it is plain data that can travel to another job.
#[derive(Serialize, Deserialize)]
pub struct Ended {
    at: jiff::Timestamp,
    ending: Ending,
    pub outcome: Outcome,
    pub notes: Vec<String>,
    pub trace: Vec<Step>,
    /// What its seats said of their skills, and the record of those that were recommended.
    skills: (Vec<String>, Option<String>),
    /// The last change that was not accepted, and what the gate had against it.
    patch: Option<String>,
    objections: Vec<Objection>,
}

impl Ended {
    pub fn new(task: &Task, at: jiff::Timestamp, ending: Ending, mut outcome: Outcome, clerk: Clerk) -> Result<Self> {
        let (tree, objections) = outcome.discarded.take().unzip();
        let objections = objections.unwrap_or_default();
        let tree = tree.filter(|_| objections.iter().all(|objection| objection.rule != Rule::Secret));
        let patch = tree.map(|tree| task.judge.repo().patch(&task.tip.subject.tree, &tree)).transpose()?;
        let patch = patch.map(|patch| clip(&patch, MOST_PATCH_BYTES));
        let recommended = outcome.skills.take().filter(|skills| skills.says_something());
        let skills = (clerk.skills, recommended.as_ref().map(serde_json::to_string_pretty).transpose()?);
        Ok(Self { at, ending, outcome, notes: clerk.notes, trace: clerk.trace, skills, patch, objections })
    }
}

pub fn conclude(cycle: &mut Cycle, task: Task, ended: Ended, alerts: Vec<Alert>) -> Result<()> {
    let Ended { at, ending, mut outcome, mut notes, trace, skills: (skills, recommended), patch, objections } = ended;
    let Task { tip, claim, .. } = &task;
    let flaky = tip.matrix.flaky();
    cycle.staging.tip.matrix.quarantine(|id| flaky.contains(id));
    for alert in &alerts {
        cycle.staging.judge.bench.progress.say(&format!("{}: {alert}", claim.id));
        notes.push(alert.to_string());
    }
    let by = match (&outcome.best, &task.roster) {
        (Some(best), _) => format!("agent {}", best.agent),
        (None, Some(_)) => "a panel".to_owned(),
        (None, None) => format!("agent {}", task.sculptor),
    };
    let stem = format!("journal/{}/{}", claim.id, task.record.attempts.len() + 1);
    if let Some(patch) = patch {
        cycle.state.put(format!("{stem}.patch"), &patch)?;
    }
    if !objections.is_empty() {
        promote::refuse(cycle, &claim.id, &by, objections);
    }
    if outcome.panel.is_some() && outcome.panel_fault.is_none() && ending == Ending::Completed {
        forgive_panels(cycle, &task, outcome.risk.as_deref().filter(|_| outcome.best.is_none()))?;
    }
    let progressed = match outcome.best.take() {
        Some(best) => {
            let seats: BTreeSet<_> = trace.iter().map(|step| step.agent.clone()).collect();
            let (seats, panel_fault) = (seats.into_iter().collect(), outcome.panel_fault.clone());
            let risk = best.risk.as_ref().or(outcome.risk.as_ref()).map(|risk| clip(risk, MOST_RISK_BYTES));
            // Losing to another lane is no fault of the gap.
            outcome.is_excused |= tip.subject.tree != cycle.staging.tip.subject.tree;
            land(
                cycle,
                &task,
                &by,
                best,
                Review { seats, panel_fault, alerts: alerts.clone(), risk, ..Review::default() },
            )?
        }
        None => false,
    };

    let attempt = Attempt {
        at: format!("{at:.0}"),
        by,
        rounds: outcome.rounds,
        ending,
        progressed,
        observed: notes,
        skills,
        refused: outcome.refused,
        panel: task.roster.iter().flat_map(|roster| &roster.experts).map(|expert| expert.lens.to_owned()).collect(),
        lacking: outcome.lacking.map(|lacking| clip(&lacking, 300)),
        is_rework: !claim.is_gap(),
    };
    if progressed || !outcome.is_excused {
        let decision = json!({
            "schema": "gap-loop.decision.v1", "claim": claim.id, "base": tip.subject.near, "route": task.reason,
            "aim": task.aim, "attempt": attempt, "panel": outcome.panel, "trace": trace, "alerts": alerts,
        });
        cycle.state.put(format!("{stem}.json"), &format!("{decision:#}\n"))?;
        if let Some(json) = recommended {
            cycle.state.put(format!("skills/{}.json", claim.id), &json)?;
        }
        cycle.state.memory.record(&claim.id).attempts.push(attempt);
    }
    let (iterations, record) = (tip.rules().config.limits.iterations, cycle.state.memory.record(&claim.id));
    record.question = outcome.question.map(|text| Question { text, guidance: claim.smallest_fix.clone() });
    if claim.is_gap() {
        record.park_if_spent(iterations, format!("{} did not close it", count(iterations, "attempt")));
    }
    report::save(cycle)
}

/// Whether the change was staged or held.
fn land(
    cycle: &mut Cycle,
    Task { tip, claim, .. }: &Task,
    by: &str,
    best: Candidate,
    mut review: Review,
) -> Result<bool> {
    let Candidate { judgement, argument, agent, .. } = best;
    let fingerprint = judgement.change.fingerprint();
    // What was found or admitted in the very same change before is still in it.
    let known = cycle.state.memory.reviews.remove(&fingerprint);
    let old = known.clone().unwrap_or_default();
    (review.findings, review.question, review.risk) = (old.findings, old.question, review.risk.or(old.risk));
    let is_plain = review == Review { seats: vec![agent], ..Review::default() };
    cycle.state.memory.reviews.insert(fingerprint.clone(), review);
    if !is_plain {
        // The commit names only its author, so a kill just after it would lose the other seats and the debts.
        report::save(cycle)?;
    }
    let landed = if tip.subject.tree == cycle.staging.tip.subject.tree {
        promote::settle(cycle, claim, by, argument, judgement)?
    } else {
        cycle.land(&claim.id, by, argument, [&tip.subject.tree, &judgement.head.subject.tree])?
    };
    if !landed {
        // Another lane may have landed the very same change, and its review stands.
        cycle.state.memory.reviews.remove(&fingerprint);
        cycle.state.memory.reviews.extend(known.map(|known| (fingerprint, known)));
    }
    Ok(landed)
}

/// A sound panel has now weighed the claim, so those that did not count are made good, with the `risk` it saw.
fn forgive_panels(cycle: &mut Cycle, task: &Task, risk: Option<&str>) -> Result<()> {
    let commits = cycle.staged()?;
    for work in crate::gate::weakness::works(&commits, &cycle.state.memory) {
        if let Some(review) =
            cycle.state.memory.reviews.get_mut(&work.fingerprint).filter(|_| work.fix.claim == task.claim.id)
        {
            review.panel_fault = None;
            review.risk = review.risk.take().or(risk.map(|risk| clip(risk, MOST_RISK_BYTES)));
        }
    }
    Ok(())
}
