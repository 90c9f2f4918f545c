//! Brings a ledger in line with a matrix: reopens what regressed, closes what holds, and opens
//! claims for new failures.

use anyhow::Result;

use super::discover;
use crate::{
    gate::proof::may_close,
    model::{
        claim::{Claim, Probe, Status},
        ids::ClaimId,
        reading::Outcome,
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
                done.amendments.push(rules.amendment(claim, |entry| {
                    entry.status = Some(Status::Open);
                    entry.observed = Some("RED again, after it was closed".to_owned());
                    if let (Some(Probe::Tests(patterns)), Some(run)) = (&claim.probe, matrix.measured(&claim.suite)) {
                        entry.evidence.retain(|line| {
                            !patterns.iter().any(|pattern| crate::model::matrix::test_matches(pattern, line))
                        });
                        entry.evidence.extend(discover::evidence(
                            run.cases_of(claim).into_iter().filter(|case| case.outcome == Outcome::Failed),
                        ));
                    }
                }));
                after.claims[&claim.id].status = Status::Open;
                done.reopened.push(claim.id.clone());
            }
            (Status::Open, Some(Verdict::Green)) if may_close(claim, matrix, was_red(bench, known, claim, memory)?) => {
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
