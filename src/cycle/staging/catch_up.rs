//! Keeps the staging branch on top of the default branch, with only the fixes that still pass.

use anyhow::{Result, bail};

use super::{Staging, rebase::Rebase};
use crate::{
    ceremony::reconcile::reopening,
    gate::{Author, Judgement},
    model::{
        claim::{Claim, Status},
        ids::CommitId,
        rule::Rule,
        text::some_of,
        verdict::{GateResult, Verdict},
    },
    probe::{Known, Selection, Subject},
    store::{STAGING_BRANCH, problem::Invalid, source::Files, state::Memory},
};

/// Moves the branch onto the default branch, if it then passes the gate. Otherwise says why not.
pub fn catch_up(staging: &mut Staging, memory: &Memory) -> Result<Option<String>> {
    staging.tip = staging.base.clone();
    let Some(old) = staging.branch.tip.clone() else { return Ok(None) };
    let (repo, rebase) = (staging.judge.repo(), Rebase::new(staging, &memory.declined)?);
    let Rebase { base, rules, .. } = &rebase;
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
    let commits = repo.commits_between(base, &tip)?;
    let is_ours = commits.iter().all(|commit| commit.is_ours);
    if judgement.as_ref().is_none_or(|judgement| judgement.result() == GateResult::Fail) && is_ours {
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
    if let Some(mended) = judgement.as_ref().map(|it| mend_ledger(staging, &tip, it)).transpose()?.flatten() {
        tip = if is_ours && repo.tree_of(&mended)? == staging.base.subject.tree { base.clone() } else { mended };
        judgement = judged(staging, &tip)?;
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
    let why = (judgement.result() != GateResult::Pass && tip != *base).then(|| {
        format!("{STAGING_BRANCH} does not pass the gate against {}: {}", staging.base_branch, some_of(objections, 3))
    });
    let matrix =
        if is_measured { judgement.head.matrix } else { staging.judge.bench.measure(&subject, &Selection::All)? };
    staging.tip = Known { subject, matrix };
    Ok(why)
}

/// A commit that takes back each status that events have overtaken. A merge or a person can undo a fix on a branch
/// that is never rewritten, and a regression can leave the default branch after its claim was reopened here.
fn mend_ledger(staging: &Staging, tip: &CommitId, judgement: &Judgement) -> Result<Option<CommitId>> {
    let (repo, base, Subject { tree, rules, .. }) = (staging.judge.repo(), &staging.base, staging.subject(tip)?);
    let objected = |rule| {
        let objections = judgement.worse.iter().chain(&judgement.holds).filter(move |objection| objection.rule == rule);
        objections.filter_map(|objection| rules.claims.get(objection.claim.as_ref()?))
    };
    let is_red = |known: &Known, claim: &Claim| known.matrix.verdict(claim) == Some(Verdict::Red);
    let (mut amendments, mut words) = (Vec::new(), Vec::new());
    for claim in objected(Rule::UnprovenClose).filter(|claim| is_red(&judgement.head, claim)) {
        amendments.push(reopening(&rules, claim, &judgement.head.matrix));
        words.push(format!("reopen {}", claim.id));
    }
    for claim in objected(Rule::RulesLoosened).filter(|claim| claim.status == Status::Open) {
        if let Some(old) = base.rules().claims.get(&claim.id).filter(|old| old.status == Status::Closed)
            && !is_red(base, old)
            && !is_red(&judgement.head, claim)
        {
            let old = base.rules().amendment(old, |_| {}).entry;
            amendments.push(rules.amendment(claim, |entry| {
                (entry.status, entry.observed, entry.evidence) = (old.status, old.observed, old.evidence);
            }));
            words.push(format!("close {}", claim.id));
        }
    }
    if amendments.is_empty() {
        return Ok(None);
    }
    let tree = rules.amend(Files::Tree(repo, &tree), &amendments)?.onto_tree(repo, &tree)?;
    repo.commit(&tree, &[tip], &format!("Update the ledger: {}\n", some_of(words, 5))).map(Some)
}

/// Adds those commits of an overtaken cycle that still apply and pass.
pub fn take_up_stranded(staging: &mut Staging, memory: &Memory) -> Result<()> {
    let (repo, rebase) = (staging.judge.repo(), Rebase::new(staging, &memory.declined)?);
    for id in &memory.stranded {
        let (commit, tip) = (repo.find_commit(id)?, staging.branch.tip.clone().unwrap_or_else(|| rebase.base.clone()));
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
