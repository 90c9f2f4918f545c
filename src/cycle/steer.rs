//! Measures the branch for the controller, records the cycle, and does what the controller says.

use anyhow::Result;

use super::{Cycle, triage};
use crate::{
    gate::{fidelity, frontier},
    model::{
        claim::Status,
        controller::{self, Course, Policy},
        goal::{Counterexample, Fate, Frontier},
        ids::{CommitId, Digest},
        record::{self, Measures, RunRecord},
        report::{Fix, Report, TicketKind},
        text::some_of,
    },
    store::fixes,
};

/// What is measured once a cycle, on the tip alone, and not for each candidate.
#[derive(Default)]
pub struct Goal {
    pub frontier: Option<Frontier>,
    pub counterexamples: Vec<Counterexample>,
    /// The counterexamples that the tip accepts and the default branch refuses.
    pub diverged: Vec<String>,
    /// The fix with which that began, and its fingerprint. Nothing if it is not gap-loop's to drop.
    pub culprit: Option<(Fix, Digest)>,
}

fn named(all: &[Counterexample], fate: Fate) -> impl Iterator<Item = &String> {
    all.iter().filter(move |one| one.fate == fate).map(|one| &one.name)
}

pub fn policy(cycle: &Cycle) -> Policy {
    cycle.state.memory.runs.policy(&cycle.staging.base.rules().config, cycle.condition.as_ref())
}

/// Whether a watchdog forbids work.
pub fn is_halted(cycle: &Cycle) -> Result<bool> {
    Ok(controller::watchdog(&cycle.state.runs(cycle.staging.judge.repo())?, &policy(cycle)).is_some())
}

/// Coverage costs a run of everything, so it waits until it could decide the matter.
pub fn goal(cycle: &Cycle, has_work: bool) -> Result<Goal> {
    let (staging, bench) = (&cycle.staging, cycle.staging.judge.bench);
    if staging.conflict.is_some() {
        return Ok(Goal::default());
    }
    let counterexamples = fidelity::measure(bench, &staging.tip.subject)?;
    let mut diverged: Vec<_> = named(&counterexamples, Fate::Accepted).cloned().collect();
    if !diverged.is_empty() {
        // What a missing program does is no refusal, but it is no acceptance either.
        let at_base = fidelity::measure(bench, &staging.base.subject)?;
        diverged.retain(|name| named(&at_base, Fate::Accepted).all(|inherited| inherited != name));
    }
    let culprit = if diverged.is_empty() { None } else { culprit(cycle, &diverged)? };
    let matters = culprit.is_none() && (!has_work || policy(cycle).condition.is_some());
    let frontier = if matters { frontier::measure(bench, &staging.tip.subject)? } else { None };
    Ok(Goal { frontier, counterexamples, diverged, culprit })
}

pub fn measures(cycle: &Cycle, report: &Report, goal: &Goal, has_work: bool) -> Measures {
    let claims = |status| report.claims.iter().filter(|claim| claim.status == status).count();
    let tickets = |is: fn(TicketKind) -> bool| report.tickets.iter().filter(|ticket| is(ticket.kind)).count();
    let register = triage::register(cycle.staging.tip.rules(), &cycle.state.memory);
    Measures {
        gate: report.result,
        score: report.score.as_ref().map_or(0.0, |score| score.value),
        threshold: report.score.as_ref().map_or(1.0, |score| score.threshold),
        open: claims(Status::Open),
        closed: claims(Status::Closed),
        parked: report.claims.iter().filter(|claim| claim.parked).count(),
        drafts: report.drafts.iter().filter(|draft| draft.is_wanted()).count(),
        failed: report.suites.iter().map(|suite| suite.counts.failed).sum(),
        findings: report.suites.iter().map(|suite| suite.counts.findings).sum(),
        unsound: (report.worse.len() + report.inherited.len())
            .max(tickets(|kind| matches!(kind, TicketKind::Broken | TicketKind::Flaky))),
        hard: tickets(TicketKind::is_hard),
        tickets: report.tickets.len(),
        uncovered: goal.frontier.as_ref().filter(|found| found.broken.is_none()).map(|found| found.open().count()),
        divergent: (!goal.counterexamples.is_empty()).then(|| named(&goal.counterexamples, Fate::Accepted).count()),
        diverged: goal.culprit.as_ref().map_or(0, |_| goal.diverged.len()),
        ready: register.iter().filter(|(_, wait)| wait.is_none()).count(),
        has_work,
    }
}

/// The controller's verdict with this cycle added to the history. A cycle that tells nothing new is not recorded.
pub fn record(cycle: &mut Cycle, report: &Report, measures: Measures, has_failed: bool) -> Result<Course> {
    let (policy, activity) = (policy(cycle), cycle.activity);
    let mut history = cycle.state.runs(cycle.staging.judge.repo())?;
    let fixes = &report.fixes[report.fixes.len().saturating_sub(activity.staged)..];
    let mut record = RunRecord {
        schema: record::SCHEMA.to_owned(),
        cycle: history.len() + 1,
        at: jiff::Timestamp::now(),
        base: cycle.staging.base_commit()?.clone(),
        head: cycle.staging.tip_commit()?.clone(),
        attempts: cycle.state.unrecorded(),
        staged: activity.staged,
        refused: activity.refused,
        closed: fixes.iter().flat_map(|fix| fix.closed.iter().cloned()).collect(),
        spend: activity.spend,
        measures,
        course: Course::Continue,
    };
    // An outage is not the backlog's failure, and what was measured around it is not to be trusted.
    let is_news = match has_failed {
        true => record.staged > 0 || !record.attempts.is_empty(),
        false => record.has_worked() || history.last().is_none_or(|last| last.measures != record.measures),
    };
    if !is_news {
        return Ok(controller::decide(&history, &policy));
    }
    history.push(record.clone());
    record.course = controller::decide(&history, &policy);
    cycle.state.add_run(&record)?;
    if let Course::Pivot { from } = &record.course {
        from.iter().for_each(|id| *cycle.state.memory.runs.pivots.entry(id.clone()).or_default() += 1);
    }
    Ok(record.course)
}

/// The first commit that accepts one of these counterexamples, if it is a fix of gap-loop's own.
fn culprit(cycle: &Cycle, diverged: &[String]) -> Result<Option<(Fix, Digest)>> {
    let (staging, bench) = (&cycle.staging, cycle.staging.judge.bench);
    let commits = staging.judge.repo().commits_between(staging.base_commit()?, staging.tip_commit()?)?;
    let is_green = |commit: &CommitId| -> Result<bool> {
        let tried = fidelity::measure(bench, &staging.subject(commit)?)?;
        Ok(!named(&tried, Fate::Accepted).any(|name| diverged.contains(name)))
    };
    let (mut green, mut red) = (0, commits.len().saturating_sub(1));
    while green < red {
        let middle = (green + red) / 2;
        if is_green(&commits[middle].id)? { green = middle + 1 } else { red = middle }
    }
    let commit = commits.get(red).filter(|commit| commit.is_ours);
    let culprit = commit.and_then(|commit| fixes::read(commit).zip(fixes::fingerprint(commit)));
    Ok(culprit.filter(|(_, fingerprint)| !cycle.state.memory.declined.contains(fingerprint)))
}

/// Takes the branch back to the last green commit, and replays the fixes that came after the culprit.
pub fn revert(cycle: &mut Cycle, (fix, fingerprint): (Fix, Digest), diverged: &[String]) -> Result<()> {
    let Cycle { staging, state, .. } = cycle;
    state.memory.declined.insert(fingerprint);
    let why = format!("its change was reverted, since it accepts the goal counterexample {}", some_of(diverged, 3));
    staging.judge.bench.progress.say(&format!("{}: {why}", fix.claim));
    let record = state.memory.record(&fix.claim);
    if let Some(attempt) = record.attempts.iter_mut().rfind(|attempt| attempt.progressed) {
        attempt.progressed = false;
        attempt.observed.push(why.clone());
    }
    record.park_if_spent(staging.base.rules().config.limits.iterations, why);
    staging.conflict = super::staging::catch_up(staging, &state.memory)?;
    Ok(())
}
