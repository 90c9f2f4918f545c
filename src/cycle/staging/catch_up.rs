//! Keeps the staging branch on top of the default branch, with only the fixes that still pass.

use anyhow::{Result, bail};

use super::{Staging, mend, rebase::Rebase};
use crate::{
    gate::{Author, Judgement},
    model::{
        ids::CommitId,
        objection::reasons,
        report::Fix,
        text::some_of,
        verdict::{GateResult, Verdict},
    },
    probe::{Known, Selection},
    store::{STAGING_BRANCH, fixes, problem::Invalid, state::Memory},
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
    (tip, judgement) = mended(staging, tip, judgement, is_ours)?;
    if judgement.as_ref().is_none_or(|judgement| judgement.result() == GateResult::Fail) && is_ours {
        staging.judge.bench.progress.say("the staged fixes no longer pass together, so each is judged again");
        tip = base.clone();
        judgement = judged(staging, &tip)?;
        for commit in &commits {
            let Some(next) = rebase.replay(commit, &tip)? else { continue };
            let tried = judged(staging, &next)?;
            match mended(staging, next, tried, is_ours)? {
                (_, Some(fails)) if fails.result() == GateResult::Fail => {
                    let note = |fix: Fix| format!("The fix of {} was dropped: {}", fix.claim, reasons(&fails.worse));
                    staging.dropped.extend(fixes::read(commit).map(note));
                }
                (_, None) => {}
                stands => (tip, judgement) = stands,
            }
        }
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

/// The commit and its judgement, once its ledger has been [mended](mend). Where that leaves nothing, it is the base.
fn mended(
    staging: &mut Staging,
    tip: CommitId,
    judgement: Option<Judgement>,
    is_ours: bool,
) -> Result<(CommitId, Option<Judgement>)> {
    let mended = judgement.as_ref().map(|judgement| mend::commit(staging, &tip, judgement, is_ours));
    let Some(mut tip) = mended.transpose()?.flatten() else { return Ok((tip, judgement)) };
    if is_ours && staging.judge.repo().tree_of(&tip)? == staging.base.subject.tree {
        tip = staging.base_commit()?.clone();
    }
    let judgement = judged(staging, &tip)?;
    Ok((tip, judgement))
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
