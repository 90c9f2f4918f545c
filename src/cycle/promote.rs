//! What becomes of a judged change: one commit on the staging branch, a wait for a person, or a refusal.

use anyhow::Result;

use super::Cycle;
use crate::{
    gate::{
        Judgement, Passed,
        proof::{may_close, progress},
    },
    model::{
        claim::Claim,
        ids::ClaimId,
        objection::{Held, Objection, reasons},
        report::Refusal,
        text::clip,
        verdict::Verdict,
    },
    probe::Known,
    store::{
        fixes::Message,
        receipts::Fact,
        source::Files,
        state::{HeldChange, State},
    },
};

/// Whether the change was staged or held. It must have been judged against the tip.
pub fn settle(
    cycle: &mut Cycle,
    claim: &Claim,
    by: &str,
    argument: Option<String>,
    judgement: Judgement,
) -> Result<bool> {
    let progress = cycle.staging.judge.bench.progress;
    match judgement.passed() {
        Ok(passed) => stage(cycle, claim, by, passed)?,
        Err(judgement) if judgement.worse.is_empty() => {
            progress.say(&format!("{}: held for a person: {}", claim.id, reasons(&judgement.holds)));
            let held = Held::for_claim(&claim.id, judgement.holds);
            let change = HeldChange { claim: claim.id.clone(), by: by.to_owned(), argument, held };
            cycle.state.memory.record(&claim.id).refusal = None;
            cycle.state.hold(change, &cycle.staging.tip.subject.tree, &judgement.head.subject.tree)?;
        }
        Err(judgement) => {
            progress.say(&format!("{}: the change by {by} was refused: {}", claim.id, reasons(&judgement.worse)));
            refuse(cycle, &claim.id, by, judgement.worse);
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn refuse(cycle: &mut Cycle, claim: &ClaimId, by: &str, mut objections: Vec<Objection>) {
    objections.truncate(10);
    for objection in &mut objections {
        (objection.output, objection.edits) = (clip(&objection.output, 1000), Vec::new());
    }
    cycle.activity.refused += 1;
    cycle.state.memory.record(claim).refusal = Some(Refusal { claim: claim.clone(), by: by.to_owned(), objections });
}

/// Code and ledger go in one commit, so no kill can part them.
fn stage(cycle: &mut Cycle, target: &Claim, by: &str, passed: Passed) -> Result<()> {
    let Cycle { staging, state, activity, .. } = cycle;
    let fingerprint = passed.judgement().change.fingerprint();
    let (before, after) = (&staging.tip, passed.into_head());
    let rules = before.rules();
    let is_proven =
        |claim: &&Claim| before.matrix.verdict(claim) == Some(Verdict::Red) && may_close(claim, &after.matrix, true);
    let closing: Vec<_> = rules.claims.values().filter(|claim| claim.is_gap()).filter(is_proven).collect();
    let amendments: Vec<_> = closing.iter().map(|claim| rules.closing(claim)).collect();
    let books = rules.amend(Files::Tree(staging.judge.repo(), &after.subject.tree), &amendments)?;
    let closed: Vec<_> = closing.iter().map(|claim| claim.id.clone()).collect();
    let evidence = progress(target, &before.matrix, &after.matrix).unwrap_or_else(|| "nothing got worse".into());
    let message = Message {
        claim: &target.id,
        title: &target.title,
        by,
        closed: &closed,
        evidence: &evidence,
        fingerprint: &fingerprint,
    };
    staging.commit(after, books, &message.to_string())?;

    staging.judge.bench.progress.say(&format!("{}: staged the change by {by}: {evidence}", target.id));
    activity.staged += 1;
    state.memory.record(&target.id).refusal = None;
    for id in closed.iter().chain(Some(&target.id).filter(|id| !closed.contains(id))) {
        attest(&staging.tip, id, state);
    }
    Ok(())
}

/// Adds receipts for a claim's verdict and traps.
pub fn attest(known: &Known, id: &ClaimId, state: &mut State) {
    let tree = &known.subject.tree;
    if let Some(standing) = known.rules().claims.get(id).and_then(|claim| known.matrix.standing(claim)) {
        state.attest(Fact::Verdict {
            claim: id.clone(),
            tree: tree.clone(),
            verdict: standing.verdict,
            detail: standing.detail,
        });
    }
    for (trap, run) in known.matrix.probes.get(id).into_iter().flat_map(|probe| &probe.traps) {
        state.attest(Fact::Trap { claim: id.clone(), tree: tree.clone(), trap: trap.clone(), verdict: run.verdict });
    }
}
