//! Before any work: measure afresh, bring staging up to date, and make the ledger match what is there.

use std::time::Instant;

use anyhow::{Result, bail};

use super::{
    Cycle, Options,
    budget::Budget,
    drafts, orders,
    staging::{Judge, Staging, catch_up, note_red, take_up_stranded},
};
use crate::{
    agent,
    ceremony::reconcile::reconcile,
    gate::{flaky, summary::unclaimed},
    model::{
        claim::{Probe, Status},
        matrix::SuiteRun,
        report::Activity,
        text::{count, some_of},
        verdict::Verdict,
    },
    probe::{Bench, Known, Parts, Selection, is_still_short, site::SETUP_FAILED},
    store::{
        STAGING_BRANCH, STATE_BRANCH,
        branch::Branch,
        problem::Problem,
        project::HOME,
        source::Files,
        state::{Memory, Quarantine, State},
    },
};

/// A flaky test is trusted again once it has not wavered on this many newer commits.
const CALM_COMMITS: usize = 3;

/// Reads the state and measures the default branch. Nothing is written.
pub fn begin<'a>(bench: &'a Bench<'a>, options: &Options) -> Result<Cycle<'a>> {
    let (started, repo) = (Instant::now(), &bench.project.repo);
    [STAGING_BRANCH, STATE_BRANCH].into_iter().try_for_each(|name| repo.ensure_not_checked_out(name))?;
    let (base_branch, commit) = bench.project.base_branch(options.base.as_deref())?;
    let state = State::open(repo)?;
    let approvals = state.memory.approvals(options.decisions.as_ref().unwrap_or(&state.memory.decisions));
    let judge = Judge { bench, approvals, seen_red: state.memory.seen_red() };
    let subject = judge.subject(&commit)?.ok_or_else(|| {
        Problem::new(format!("{base_branch} has no {HOME}/config.yaml"))
            .help(format!("a cycle works from what is committed: commit {HOME} to {base_branch}"))
    })?;
    let committed = Files::Tree(repo, &subject.tree).read_yaml(&format!("{}/config", subject.rules.home()))?;
    if options.decisions.is_none()
        && bench.project.config_source().ok().map(|own| own.text) != committed.map(|it| it.text)
    {
        bench.progress.say(&format!("using the config that {base_branch} has, which differs from your checkout's"));
    }
    agent::check(Files::Tree(repo, &subject.tree), &subject.rules)?;
    let branch = Branch::open(repo, STAGING_BRANCH)?;
    bench.progress.say(&format!("measuring {base_branch} at {}", commit.short()));
    let base = Known { matrix: bench.measure(&subject, &Selection::All)?, subject };
    let budget = Budget::new(started, &base.rules().config, state.memory.day.as_ref(), options.spent);
    let staging = Staging { judge, branch, base_branch, tip: base.clone(), base, conflict: None, dropped: Vec::new() };
    Ok(Cycle {
        staging,
        state,
        budget,
        activity: Activity::default(),
        low_score: None,
        parcel: None,
        condition: options.condition.clone(),
    })
}

/// Whether work can start. If not, the report says what a person must do.
pub fn is_ready(cycle: &mut Cycle, options: &Options) -> Result<bool> {
    let Cycle { staging, state, .. } = cycle;
    let decisions = options.decisions.clone().unwrap_or_else(|| state.memory.decisions.clone());
    orders::remember(&decisions, staging, state)?;
    let mut runs = staging.base.matrix.probes.values().map(|probe| &probe.run);
    if let Some(run) = runs.find(|run| run.cause.as_ref().is_some_and(|cause| cause.starts_with(SETUP_FAILED))) {
        bail!("on {}, {}", staging.base_branch, run.detail());
    }
    // With a suite that gives no verdict, the gate could pass no candidate, so no agent is paid to make one.
    for (name, run) in &staging.base.matrix.suites {
        if let SuiteRun::Unread(run) = run {
            bail!("suite {name} is {} on {}: {}", run.verdict, staging.base_branch, run.detail());
        }
    }
    drafts::take(options, staging, &mut state.memory);
    staging.base.matrix.quarantine(|id| state.memory.flaky.contains_key(id));
    staging.judge.bench.verify(&mut staging.base, &Selection::All)?;
    staging.conflict = catch_up(staging, &state.memory)?;
    if staging.conflict.is_none() && !state.memory.stranded.is_empty() {
        take_up_stranded(staging, &state.memory)?;
        state.memory.stranded.clear();
        staging.conflict = catch_up(staging, &state.memory)?;
    }
    if staging.conflict.is_some() {
        return Ok(false);
    }
    confirm(staging, &mut state.memory)?;
    update_ledger(staging, state)?;
    orders::rule(&decisions, staging, state)?;
    note_red(staging, state)?;
    // Any cached verdict that is still wrong has just been found again.
    state.memory.distrusted.retain(|distrust| is_still_short(distrust, staging.tip.rules()));
    staging.judge.bench.distrust(state.memory.distrusted.clone());
    staging.judge.bench.economize();
    Ok(true)
}

/// Measures again whatever this cycle may act on, so that no flaky verdict opens or closes a claim, or costs an attempt.
fn confirm(staging: &mut Staging, memory: &mut Memory) -> Result<()> {
    let base = staging.base_commit()?.clone();
    let (bench, tip) = (staging.judge.bench, &mut staging.tip);
    let rules = tip.subject.rules.clone();
    let mut doubted = Parts::default();
    for claim in rules.claims.values().filter(|claim| !matches!(claim.probe, Some(Probe::Findings { .. }))) {
        let is_dealt = !rules.config.agents.is_empty()
            && memory.claims.get(&claim.id).is_none_or(|record| record.parked.is_none());
        match (claim.status, tip.matrix.verdict(claim)) {
            (Status::Closed, Some(Verdict::Red)) | (Status::Open, Some(Verdict::Green | Verdict::Skip)) => {
                doubted.add(claim)
            }
            (Status::Open, Some(Verdict::Red)) if is_dealt => doubted.add(claim),
            _ => {}
        }
    }
    let has_new_failure =
        |name: &&String| tip.matrix.measured(name).is_some_and(|run| !unclaimed(name, run, &rules).0.is_empty());
    doubted.suites.extend(rules.config.suites.keys().filter(has_new_failure).cloned());
    (0..rules.config.limits.reruns).try_for_each(|_| flaky::rerun(bench, tip, doubted.clone()))?;

    for quarantine in memory.flaky.values_mut().filter(|quarantine| quarantine.base != base) {
        *quarantine = Quarantine { base: base.clone(), calm: quarantine.calm + 1 };
    }
    let released: Vec<_> = memory
        .flaky
        .iter()
        .filter(|(_, quarantine)| quarantine.calm >= CALM_COMMITS)
        .map(|(id, _)| id.clone())
        .collect();
    for id in tip.matrix.flaky() {
        memory.flaky.entry(id).or_insert_with(|| Quarantine { base: base.clone(), calm: 0 });
    }
    memory.flaky.retain(|id, _| !released.contains(id));
    Ok(())
}

fn update_ledger(staging: &mut Staging, state: &mut State) -> Result<()> {
    let (repo, tip) = (staging.judge.repo(), staging.tip.clone());
    let done = reconcile(staging.judge.bench, &tip, &state.memory)?;
    if done.amendments.is_empty() {
        return Ok(());
    }
    let lists = [("open", &done.opened), ("reopen", &done.reopened), ("close", &done.closed)];
    let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    let (subject, body): (Vec<_>, Vec<_>) = lists
        .map(|(verb, ids)| (format!("{verb} {}", count(ids.len(), "claim")), format!("{verb}: {}", some_of(ids, 50))))
        .unzip();
    body.iter().for_each(|line| staging.judge.bench.progress.say(line));
    let books = tip.rules().amend(Files::Tree(repo, &tip.subject.tree), &done.amendments)?;
    staging.commit(tip, books, &format!("Update the ledger: {}\n\n{}\n", subject.join(", "), body.join("\n")))?;
    for id in &done.reopened {
        state.memory.record(id).start_afresh();
    }
    done.closed.iter().for_each(|id| super::promote::attest(&staging.tip, id, state));
    Ok(())
}
