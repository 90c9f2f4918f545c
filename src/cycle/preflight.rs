//! Before any work: measure afresh, bring staging up to date, and make the ledger match what is there.

use std::time::Instant;

use anyhow::{Result, bail};

use super::{
    Cycle, Options,
    budget::Budget,
    drafts, orders,
    rebase::Rebase,
    staging::{Judge, Staging},
};
use crate::{
    agent,
    ceremony::reconcile::{reconcile, reopening},
    gate::{Author, Judgement, flaky, summary::unclaimed},
    model::{
        claim::{Probe, Status},
        ids::CommitId,
        matrix::SuiteRun,
        report::Activity,
        rule::Rule,
        text::{count, some_of},
        verdict::{GateResult, Verdict},
    },
    probe::{Bench, Known, Parts, Selection, site::SETUP_FAILED},
    store::{
        STAGING_BRANCH, STATE_BRANCH,
        branch::Branch,
        problem::{Invalid, Problem},
        project::HOME,
        receipts::Fact,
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
    let staging = Staging { judge, branch, base_branch, tip: base.clone(), base, conflict: None };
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
    staging.judge.bench.economize();
    Ok(true)
}

/// Moves the branch onto the default branch, if it then passes the gate. Otherwise says why not.
pub fn catch_up(staging: &mut Staging, memory: &Memory) -> Result<Option<String>> {
    staging.tip = staging.base.clone();
    let Some(old) = staging.branch.tip.clone() else { return Ok(None) };
    let (repo, base, rules) =
        (staging.judge.repo(), staging.base_commit()?.clone(), staging.base.subject.rules.clone());
    let rebase =
        Rebase { project: staging.judge.bench.project, base: &base, rules: &rules, declined: &memory.declined };
    let mut tip = match rebase.run(&old)? {
        Ok(tip) => tip,
        Err(why) => return Ok(Some(why)),
    };
    let mut judgement = judged(staging, &tip)?;
    // A probe that runs on neither side, for want of a tool or a service, is no evidence against its fix.
    for id in judgement.iter().flat_map(|judgement| &judgement.worse).filter_map(|objection| objection.claim.as_ref()) {
        if let Some(probe) = staging
            .base
            .matrix
            .probes
            .get(id)
            .filter(|probe| probe.run.verdict != Verdict::Flaky && !probe.run.has_verdict())
        {
            bail!(
                "the staged fix of {id} cannot be judged, since its probe is {}: {}",
                probe.run.verdict,
                probe.run.detail()
            );
        }
    }
    let commits = repo.commits_between(&base, &tip)?;
    if judgement.as_ref().is_none_or(|judgement| judgement.result() == GateResult::Fail)
        && commits.iter().all(|commit| commit.is_ours)
    {
        staging.judge.bench.progress.say("the staged fixes no longer pass together, so each is judged again");
        tip = base.clone();
        judgement = judged(staging, &tip)?;
        for commit in &commits {
            let Some(next) = rebase.replay(commit, &tip)? else { continue };
            if let Some(stands) = judged(staging, &next)?.filter(|judgement| judgement.result() != GateResult::Fail) {
                (tip, judgement) = (next, Some(stands));
            }
        }
    }
    if let Some(reopened) =
        judgement.as_ref().map(|judgement| reopen_undone(staging, &tip, judgement)).transpose()?.flatten()
    {
        (judgement, tip) = (judged(staging, &reopened)?, reopened);
    }
    let Some(judgement) = judgement else {
        return Ok(Some(format!(
            "the config or a ledger on {STAGING_BRANCH} is not valid. Check it out and run `gap-loop validate`"
        )));
    };
    // A branch that fails stays as it was pushed. One that is only held moves, so that what is approved is what is there.
    if judgement.result() != GateResult::Fail {
        staging.branch.move_to(repo, &tip)?;
    }
    let subject = staging.subject(&tip)?;
    let is_measured = judgement.head.rules().config == rules.config && judgement.head.subject.tree == subject.tree;
    let objections = judgement.worse.iter().chain(&judgement.holds).map(|objection| objection.message.as_str());
    let why = (judgement.result() != GateResult::Pass && tip != base).then(|| {
        format!("{STAGING_BRANCH} does not pass the gate against {}: {}", staging.base_branch, some_of(objections, 3))
    });
    let matrix =
        if is_measured { judgement.head.matrix } else { staging.judge.bench.measure(&subject, &Selection::All)? };
    staging.tip = Known { subject, matrix };
    Ok(why)
}

/// A merge or a person can undo a fix on a branch that is never rewritten. Its claim is then open again.
fn reopen_undone(staging: &Staging, tip: &CommitId, judgement: &Judgement) -> Result<Option<CommitId>> {
    let (repo, subject) = (staging.judge.repo(), staging.subject(tip)?);
    let unproven = judgement.worse.iter().filter(|objection| objection.rule == Rule::UnprovenClose);
    let claims = unproven.filter_map(|objection| subject.rules.claims.get(objection.claim.as_ref()?));
    let undone: Vec<_> = claims.filter(|claim| judgement.head.matrix.verdict(claim) == Some(Verdict::Red)).collect();
    if undone.is_empty() {
        return Ok(None);
    }
    let amendments =
        Vec::from_iter(undone.iter().map(|claim| reopening(&subject.rules, claim, &judgement.head.matrix)));
    let tree = subject.rules.amend(Files::Tree(repo, &subject.tree), &amendments)?.onto_tree(repo, &subject.tree)?;
    let message = format!("Update the ledger: reopen {}\n", some_of(undone.iter().map(|claim| &claim.id), 5));
    repo.commit(&tree, &[tip], &message).map(Some)
}

/// Adds those commits of an overtaken cycle that still apply and pass.
fn take_up_stranded(staging: &mut Staging, memory: &Memory) -> Result<()> {
    let (repo, base, rules) =
        (staging.judge.repo(), staging.base_commit()?.clone(), staging.base.subject.rules.clone());
    let rebase =
        Rebase { project: staging.judge.bench.project, base: &base, rules: &rules, declined: &memory.declined };
    for id in &memory.stranded {
        let (commit, tip) = (repo.find_commit(id)?, staging.branch.tip.clone().unwrap_or_else(|| base.clone()));
        if let Some(next) = rebase.replay(&commit, &tip)?.filter(|_| !rebase.is_declined(&commit))
            && judged(staging, &next)?.is_some_and(|judgement| judgement.result() == GateResult::Pass)
        {
            staging.branch.move_to(repo, &next)?;
        }
    }
    Ok(())
}

/// Nothing if the commit's config or ledger is missing or invalid.
fn judged(staging: &mut Staging, commit: &CommitId) -> Result<Option<Judgement>> {
    let subject = match staging.judge.subject(commit) {
        Err(error) if error.is::<Invalid>() => None,
        subject => subject?,
    };
    let Some(subject) = subject else { return Ok(None) };
    let mut judgement = staging.judge.gate().judge(&mut staging.base, subject, Author::Loop, None)?;
    if judgement.head.subject.tree != staging.base.subject.tree {
        staging.judge.bench.verify(&mut judgement.head, &Selection::All)?;
    }
    Ok(Some(judgement))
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

/// Keeps the tree on which each gap is first seen RED, and forgets what no longer waits for anyone.
pub fn note_red(staging: &mut Staging, state: &mut State) -> Result<()> {
    let Known { subject, matrix } = &staging.tip;
    for claim in subject.rules.claims.values().filter(|claim| claim.is_gap()) {
        if let Some(standing) = matrix.standing(claim).filter(|standing| standing.verdict == Verdict::Red)
            && state.memory.record(&claim.id).red.is_none()
        {
            state.memory.record(&claim.id).red = Some(state.keep(&subject.tree)?);
            state.attest(Fact::Verdict {
                claim: claim.id.clone(),
                tree: subject.tree.clone(),
                verdict: Verdict::Red,
                detail: standing.detail,
            });
        }
        state.memory.record(&claim.id).question.take_if(|question| question.guidance != claim.smallest_fix);
    }
    staging.judge.seen_red = state.memory.seen_red();
    Ok(())
}
