//! Brings a ledger in line with a matrix: reopens what regressed, closes what holds, and opens
//! claims for new failures.

use anyhow::Result;

use super::discover;
use crate::{
    gate::proof::may_close,
    model::{
        claim::{Claim, Probe, Status},
        ids::ClaimId,
        matrix::Matrix,
        reading::{Counts, Outcome},
        verdict::Verdict,
    },
    probe::{Bench, Known},
    store::{amend::Amendment, rules::Rules, state::Memory},
};

#[derive(Default)]
pub struct Reconciled {
    pub amendments: Vec<Amendment>,
    pub opened: Vec<ClaimId>,
    pub reopened: Vec<ClaimId>,
    pub closed: Vec<ClaimId>,
}

pub fn reconcile(bench: &Bench, known: &Known, memory: &Memory) -> Result<Reconciled> {
    let (rules, matrix) = (known.rules(), &known.matrix);
    let (mut done, mut after) = (Reconciled::default(), Rules::clone(rules));
    for claim in rules.claims.values() {
        match (claim.status, matrix.verdict(claim)) {
            (Status::Closed, Some(Verdict::Red)) => {
                done.amendments.push(reopening(rules, claim, matrix));
                after.claims[&claim.id].status = Status::Open;
                done.reopened.push(claim.id.clone());
            }
            (Status::Open, Some(Verdict::Green)) if may_close(claim, matrix, was_red(bench, known, claim, memory)?) => {
                done.amendments.push(rules.closing(claim));
                done.closed.push(claim.id.clone());
            }
            (Status::Open, Some(Verdict::Skip)) if were_tests_renamed(bench, known, claim, memory)? => {
                done.amendments.push(rules.closing(claim));
                done.closed.push(claim.id.clone());
            }
            _ => {}
        }
    }
    let exists = |path: &str| matches!(bench.project.repo.id_at(&known.subject.tree, path), Ok(Some(_)));
    let found = discover::claims(&after, matrix, &exists)?;
    done.opened = found.iter().map(|amendment| ClaimId::new(&amendment.entry.id)).collect();
    done.amendments.extend(found);
    Ok(done)
}

pub fn reopening(rules: &Rules, claim: &Claim, matrix: &Matrix) -> Amendment {
    rules.amendment(claim, |entry| {
        entry.status = Some(Status::Open);
        entry.observed = Some("RED again, after it was closed".to_owned());
        if let (Some(Probe::Tests(patterns)), Some(run)) = (&claim.probe, matrix.measured(&claim.suite)) {
            entry
                .evidence
                .retain(|line| !patterns.iter().any(|pattern| crate::model::matrix::test_matches(pattern, line)));
            entry.evidence.extend(discover::evidence(
                run.cases_of(claim).into_iter().filter(|case| case.outcome == Outcome::Failed),
            ));
        }
    })
}

/// Whether the claim's probe, as it is now, is known to have been RED.
fn was_red(bench: &Bench, known: &Known, claim: &Claim, memory: &Memory) -> Result<bool> {
    let Some(commit) = memory.claims.get(&claim.id).and_then(|record| record.red.as_ref()) else {
        return Ok(claim.was_observed_red());
    };
    // A shallow clone may lack the kept tree, and then the record of it has to do.
    let Ok(tree) = bench.project.repo.tree_of(commit) else { return Ok(true) };
    Ok(claim.script().is_none()
        || bench.measure_earlier(&known.subject, &tree, &[claim])?.verdict(claim) == Some(Verdict::Red))
}

/// Whether the failing tests that no longer run have passing ones in their place: as many of the claim's
/// tests pass as ran when it was RED, and none has been skipped since.
fn were_tests_renamed(bench: &Bench, known: &Known, claim: &Claim, memory: &Memory) -> Result<bool> {
    let (repo, Some(Probe::Tests(_))) = (&bench.project.repo, &claim.probe) else { return Ok(false) };
    let tally = |matrix: &Matrix| {
        let mut counts = Counts::default();
        matrix
            .measured(&claim.suite)
            .iter()
            .flat_map(|run| run.cases_of(claim))
            .for_each(|case| counts.add(case.outcome));
        counts
    };
    let now = tally(&known.matrix);
    // With no tree kept, the ledger's last change may be the one that opened the claim.
    let opened = || {
        let head = known.subject.near.clone().or_else(|| repo.resolve("HEAD"))?;
        repo.commits_touching(&head, &known.rules().ledgers[&claim.suite].source.path).ok()?.into_iter().next()
    };
    let red =
        || repo.tree_of(&memory.claims.get(&claim.id).and_then(|record| record.red.clone()).or_else(opened)?).ok();
    let Some(tree) = (now.passed > 0).then(red).flatten() else { return Ok(false) };
    let then = tally(&bench.measure_earlier(&known.subject, &tree, &[claim])?);
    Ok(then.failed > 0 && now.passed >= then.passed + then.failed && now.skipped <= then.skipped)
}
