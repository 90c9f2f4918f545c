//! Decides how the cycle ends, saves the state, and fills the outbox.

use anyhow::Result;

use super::{Cycle, tickets};
use crate::{
    gate::{flaky, summary},
    model::{
        report::{Burndown, Report},
        verdict::{GateResult, Stop},
    },
    probe::Selection,
    store::{
        outbox::{self, Manifest},
        state::Quarantine,
    },
};

/// Puts the work so far where a kill cannot take it.
pub fn save(cycle: &mut Cycle) -> Result<()> {
    let report = assess(cycle)?;
    persist(cycle, &Report { stop: Some(Stop::Continue), ..report }, "Record work in progress")
}

pub fn finish(cycle: &mut Cycle, mut error: Option<anyhow::Error>) -> Result<Report> {
    let mut report = assess(cycle)?;
    // The last word rests on a matrix of the very commit, which no candidate has had a part in.
    if error.is_none() && report.stop == Some(Stop::Done) && cycle.activity.staged > 0 {
        let staging = &mut cycle.staging;
        staging.judge.bench.progress.say("measuring the result afresh");
        match staging.judge.bench.measure(&staging.tip.subject, &Selection::All) {
            Ok(fresh) => {
                let earlier = std::mem::replace(&mut staging.tip.matrix, fresh);
                flaky::absorb(&mut staging.tip.matrix, earlier);
                report = assess(cycle)?;
            }
            Err(failure) => error = Some(failure),
        }
    }
    if let Some(error) = error {
        (report.stop, report.error) = (Some(Stop::Error), Some(format!("{error:#}")));
    }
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

/// The report on the branch as it stands.
fn assess(cycle: &mut Cycle) -> Result<Report> {
    let base = cycle.staging.base_commit()?.clone();
    for id in cycle.staging.tip.matrix.flaky().difference(&cycle.staging.base.matrix.flaky()) {
        cycle.state.memory.flaky.entry(id.clone()).or_insert_with(|| Quarantine { base: base.clone(), calm: 0 });
    }
    let standing = cycle.staging.standing()?;
    let (staging, memory) = (&cycle.staging, &cycle.state.memory);
    let mut report = summary::report(&standing, Some(&staging.base), memory);
    summary::add_staging(&mut report, &standing, staging.judge.repo(), staging.tip_commit()?, memory)?;
    report.tickets = tickets::all(cycle, &standing)?;
    let has_work = staging.conflict.is_none() && !cycle.is_full()? && cycle.has_work()?;
    if !has_work && report.tickets.is_empty() {
        report.tickets.extend(shortfall(&report).map(|reason| tickets::review("Review the staging branch", reason)));
    }
    report.stop = Some(match (has_work, report.tickets.is_empty()) {
        (true, _) => Stop::Continue,
        (false, true) => Stop::Done,
        (false, false) => Stop::Hitl,
    });
    report.cycle = Some(cycle.activity);
    report.sandbox = staging.judge.bench.confinement();
    cycle.state.memory.tickets.clone_from(&report.tickets);
    Ok(report)
}

/// What else stands between this report and `STOP-DONE`.
fn shortfall(report: &Report) -> Option<String> {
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
}

fn persist(cycle: &mut Cycle, report: &Report, message: &str) -> Result<()> {
    let Cycle { staging, state, .. } = cycle;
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
