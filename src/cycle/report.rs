//! Decides how the cycle ends, saves the state, and fills the outbox.

use anyhow::Result;

use super::{
    Cycle,
    steer::{self, Goal},
    tickets,
};
use crate::{
    gate::{flaky, summary},
    model::{
        condition::Condition,
        controller::Course,
        matrix::Matrix,
        record::Measures,
        report::{Burndown, Report},
        rule::Rule,
        score::Score,
        spec::DraftRow,
        verdict::{GateResult, Stop},
    },
    probe::Selection,
    render::markdown,
    store::{
        drafts,
        outbox::{self, Manifest},
        state::Quarantine,
    },
};

/// Puts the work so far where a kill cannot take it. The report has no `stop`, since it is not a last word.
pub fn save(cycle: &mut Cycle) -> Result<()> {
    if let Some(parcel) = &cycle.parcel {
        return parcel.write(cycle.staging.judge.bench.project, cycle.budget.unsaved(), None);
    }
    let (report, _) = assess(cycle, &Goal::default())?;
    persist(cycle, &report, "Record work in progress")
}

/// The score of the branch as it stands.
pub fn score(cycle: &mut Cycle) -> Result<Score> {
    let score = summary::staging_score(&cycle.staging.standing()?, &cycle.staged()?, &cycle.state.memory);
    cycle.low_score = Some(score.clone()).filter(|score| !score.is_at_threshold());
    Ok(score)
}

/// Whether a watchdog forbids work, or the condition holds without any.
pub fn should_rest(cycle: &mut Cycle) -> Result<bool> {
    let policy = steer::policy(cycle);
    Ok(steer::is_halted(cycle)?
        || (policy.condition.is_some() && {
            let goal = steer::goal(cycle, true)?;
            policy.is_done(&assess(cycle, &goal)?.1)
        }))
}

/// The last word on a cycle that did not fail.
fn conclude(cycle: &mut Cycle) -> Result<Report> {
    let mut goal = steer::goal(cycle, has_work(cycle)?)?;
    let (mut report, mut measures) = assess(cycle, &goal)?;
    // Success rests on a matrix of the very commit, which no candidate has had a part in.
    let is_fresh = cycle.activity.staged == 0 && cycle.staging.tip.matrix.second_hand.is_empty();
    if steer::policy(cycle).is_done(&measures) && !is_fresh {
        let staging = &mut cycle.staging;
        staging.judge.bench.progress.say("measuring the result afresh");
        staging.judge.bench.wipe()?;
        let fresh = staging.judge.bench.afresh(&staging.tip.subject, &Selection::All)?;
        let mut earlier = std::mem::replace(&mut staging.tip.matrix, fresh);
        let known_flaky = earlier.flaky();
        staging.tip.matrix.quarantine(|id| known_flaky.contains(id));
        // A short cut that differs is wrong, not flaky.
        earlier.second_hand.clone().iter().for_each(|check| _ = earlier.take(check));
        flaky::absorb(&mut staging.tip.matrix, earlier);
        staging.judge.bench.verify(&mut staging.tip, &Selection::All)?;
        (report, measures) = assess(cycle, &goal)?;
    }
    let course = steer::record(cycle, &report, measures.clone(), false)?;
    while let Some(culprit) = goal.culprit.take() {
        steer::revert(cycle, culprit, &goal.diverged)?;
        goal = steer::goal(cycle, has_work(cycle)?)?;
        (report, measures) = assess(cycle, &goal)?;
    }
    report.stop = Some(match course {
        Course::Succeed => Stop::Done,
        Course::Halt { .. } => {
            report.tickets.insert(0, tickets::watchdog(&course));
            Stop::Hitl
        }
        _ if measures.has_work => Stop::Continue,
        _ => Stop::Hitl,
    });
    Ok(Report { course: Some(course), frontier: goal.frontier, counterexamples: goal.counterexamples, ..report })
}

pub fn finish(cycle: &mut Cycle, error: Option<anyhow::Error>) -> Result<Report> {
    let recorded = cycle.state.memory.runs.count;
    let mut report = match error.map_or_else(|| conclude(cycle), Err) {
        Ok(report) => report,
        Err(error) => {
            let (report, measures) = assess(cycle, &Goal::default())?;
            if cycle.state.memory.runs.count == recorded {
                steer::record(cycle, &report, measures, true)?;
            }
            Report { stop: Some(Stop::Error), error: Some(format!("{error:#}")), ..report }
        }
    };
    cycle.state.memory.tickets.clone_from(&report.tickets);
    let total =
        |of: fn(&crate::model::reading::Counts) -> usize| report.suites.iter().map(|suite| of(&suite.counts)).sum();
    let gaps = cycle.staging.tip.rules().claims.values().filter(|claim| claim.is_gap()).count();
    let point = Burndown {
        at: jiff::Timestamp::now(),
        gaps,
        failed: total(|counts| counts.failed),
        findings: total(|counts| counts.findings),
    };
    let history = &mut cycle.state.memory.history;
    let is_measured = cycle.staging.conflict.is_none() && report.suites.iter().all(|suite| !suite.broken);
    if is_measured && history.last().is_none_or(|last| *last != Burndown { at: last.at, ..point }) {
        history.push(point);
    }
    report.history.clone_from(history);
    let stop = report.stop.unwrap_or(Stop::Error);
    persist(cycle, &report, &format!("End a cycle with {stop}"))?;
    Ok(report)
}

fn has_work(cycle: &Cycle) -> Result<bool> {
    Ok(cycle.staging.conflict.is_none() && !cycle.is_full()? && cycle.has_work()?)
}

/// The report on the branch as it stands, and what the controller needs of it.
fn assess(cycle: &mut Cycle, goal: &Goal) -> Result<(Report, Measures)> {
    cycle.account();
    let base = cycle.staging.base_commit()?.clone();
    for id in cycle.staging.tip.matrix.flaky().difference(&cycle.staging.base.matrix.flaky()) {
        cycle.state.memory.flaky.entry(id.clone()).or_insert_with(|| Quarantine { base: base.clone(), calm: 0 });
    }
    cycle.state.memory.distrusted.extend(cycle.staging.judge.bench.distrusted());
    let mut standing = cycle.staging.standing()?;
    let (staging, memory) = (&cycle.staging, &cycle.state.memory);
    let mut report = summary::report(&standing, Some(&staging.base), memory);
    summary::add_staging(&mut report, &standing, staging.judge.repo(), staging.tip_commit()?, memory)?;
    cycle.low_score = report.score.clone().filter(|score| !score.is_at_threshold());
    report.drafts = drafts::rows(&cycle.staging.drafts(&cycle.state.memory)?);
    // Drafts are how a project with nothing to measure gets its first claims, so nobody is asked to mend or excuse that.
    if cycle.staging.tip.matrix == Matrix::default() && report.drafts.iter().any(DraftRow::is_wanted) {
        standing.holds.retain(|hold| hold.rule != Rule::NothingMeasured);
        (report.held, report.score) = (standing.held(), None);
    }
    report.tickets = tickets::all(cycle, &standing, &report.drafts, goal)?;
    let (has_work, policy) = (has_work(cycle)?, steer::policy(cycle));
    let mut measures = steer::measures(cycle, &report, goal, has_work);
    if !has_work && report.tickets.is_empty() && !policy.is_done(&measures) {
        report.tickets.push(tickets::review("Review the staging branch", shortfall(&report, policy.condition)));
        measures.tickets += 1;
    }
    if let Some(limit) = cycle.budget.spent_today().filter(|_| has_work && cycle.has_agent()) {
        report.notes.push(format!("`limits.daily.{limit}` is spent, so agents wait for midnight UTC."));
    }
    report.cycle = Some(cycle.activity);
    report.notes.extend(staging.dropped.iter().cloned().chain(staging.judge.bench.disagreements()));
    report.sandbox = staging.judge.bench.confinement();
    cycle.state.memory.tickets.clone_from(&report.tickets);
    Ok((report, measures))
}

/// What else stands between this report and `STOP-DONE`.
fn shortfall(report: &Report, condition: Option<Condition>) -> String {
    let open = report.claims.iter().find(|claim| claim.status == crate::model::claim::Status::Open);
    let fault =
        report.worse.iter().chain(&report.inherited).chain(report.held.iter().flat_map(|held| &held.reasons)).next();
    let low = report.score.as_ref().filter(|score| !score.is_at_threshold());
    (open.map(|claim| format!("{} is still open: {}.", claim.id, claim.detail)))
        .or_else(|| fault.map(|objection| format!("{}. {}", objection.message, objection.rule.remedy())))
        .or_else(|| (report.result != GateResult::Pass).then(|| "The branch does not pass the gate.".to_owned()))
        .or_else(|| {
            let (score, debt) = low.zip(low?.largest_debt())?;
            Some(format!(
                "The score is {:.2}, below {:.2}, because {}. {}",
                score.value, score.threshold, debt.source, debt.remedy
            ))
        })
        .or_else(|| {
            condition.map(|condition| format!("No work is left, and the condition `{condition}` does not hold."))
        })
        .unwrap_or_else(|| "No work is left, and the measurements do not show that it is done.".to_owned())
}

fn persist(cycle: &mut Cycle, report: &Report, message: &str) -> Result<()> {
    let Cycle { staging, state, .. } = cycle;
    if state.is_changed() && state.memory.spend.calls > 0 {
        state.put("CONVERGENCE.md".into(), &markdown::convergence(report))?;
    }
    state.save(message, &staging.base.rules().config.receipts)?;
    if let Some(tip) = state.branch.tip.clone() {
        state.branch.move_to(staging.judge.repo(), &tip)?;
    }
    let manifest = Manifest {
        version: outbox::VERSION,
        base_branch: staging.base_branch.clone(),
        base: staging.base_commit()?.clone(),
        staging: (&staging.branch).into(),
        state: (&state.branch).into(),
    };
    outbox::write(&staging.judge.bench.project.outbox()?, staging.judge.repo(), &manifest, report)
}
