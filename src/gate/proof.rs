//! What it takes to close a claim, and what a candidate owes its target.

use std::collections::BTreeMap;

use super::{Author, compare::Tally, loosened::Edited};
use crate::{
    model::{
        approval::Approvals,
        change::Change,
        claim::{Claim, Class, Probe, Status},
        ids::{ClaimId, CommitId},
        matrix::Matrix,
        objection::Objection,
        reading::Outcome,
        rule::Rule,
        score::{Debt, Dimension},
        text::count,
        verdict::Verdict,
    },
    probe::Known,
};

/// Whether a claim may close in this matrix: GREEN, from a probe that is known to be able to fail.
pub fn may_close(claim: &Claim, matrix: &Matrix, was_red: bool) -> bool {
    let probe = matrix.probes.get(&claim.id);
    let can_fail = was_red || claim.trap_waiver.is_some() || probe.is_some_and(|probe| probe.is_trapped());
    matrix.verdict(claim) == Some(Verdict::Green)
        && can_fail
        && probe.is_none_or(|probe| probe.escaped_traps().next().is_none())
}

/// What a change did for a claim, such as `3 → 0 failing tests`, if it did anything.
pub fn progress(claim: &Claim, before: &Matrix, after: &Matrix) -> Option<String> {
    let (old, new) = (before.standing(claim)?, after.standing(claim)?);
    let fails_to_load =
        |matrix: &Matrix| Some(matrix.measured(&claim.suite)?.cases_of(claim).iter().any(|case| case.is_load_error()));
    let is_read = |matrix: &Matrix| matrix.measured(&claim.suite).is_some();
    let (is_better, noun) = match claim.probe.as_ref()? {
        Probe::Script(_) => {
            return (old.verdict == Verdict::Red && new.verdict == Verdict::Green).then(|| "RED → GREEN".to_owned());
        }
        Probe::Tests(_) if fails_to_load(before)? && !fails_to_load(after)? && new.verdict != Verdict::Broken => {
            return Some(format!("its tests load again, with {}", new.detail));
        }
        // A crash that ended the run hid the tests after it, and some of those may fail.
        Probe::Tests(_) if new.remaining >= old.remaining && !fails_to_load(after)? => {
            let (old, new) =
                (before.measured(&claim.suite)?.cases_of(claim), after.measured(&claim.suite)?.cases_of(claim));
            let passes = |id: &str| {
                new.iter().filter(|case| case.id == id).map(|case| case.outcome).max() == Some(Outcome::Passed)
            };
            let mended = old.iter().filter(|case| case.outcome == Outcome::Failed && passes(&case.id)).count();
            let shown = new.len().saturating_sub(old.len());
            return (mended > 0 && shown > 0)
                .then(|| format!("{} now passing, and {shown} more run", count(mended, "failing test")));
        }
        Probe::Tests(_) => (new.remaining < old.remaining && !fails_to_load(after)?, "failing tests"),
        Probe::Findings { .. } => (new.remaining < old.remaining && is_read(before) && is_read(after), "findings"),
    };
    is_better.then(|| format!("{} → {} {noun}", old.remaining, new.remaining))
}

pub(super) struct Closes<'a> {
    pub base: &'a Known,
    pub head: &'a Known,
    pub edited: &'a Edited,
    pub seen_red: &'a BTreeMap<ClaimId, CommitId>,
    pub change: &'a Change,
    pub approvals: &'a Approvals,
}

/// Checks each claim that the head's ledger closes.
pub(super) fn review(
    &Closes { base, head, edited, seen_red, change, approvals }: &Closes,
    author: Author,
    tally: &mut Tally,
) {
    let is_approved = |claim: &Claim| {
        let path = head.rules().script_path(claim);
        change
            .files
            .iter()
            .any(|file| Some(&file.path) == path.as_ref() && approvals.pending(&[file.edit()]).is_empty())
    };
    for claim in head.rules().claims.values().filter(|claim| claim.status == Status::Closed) {
        let old = base.rules().claims.get(&claim.id);
        let standing = head.matrix.standing(claim);
        let verdict = standing.as_ref().map_or(Verdict::Broken, |standing| standing.verdict);
        let is_adopted_red = author == Author::Adopter && verdict == Verdict::Red;
        if old.is_some_and(|old| old.status == Status::Closed) && !is_adopted_red {
            continue;
        }
        let unproven = |why: String| {
            Objection::new(Rule::UnprovenClose, format!("{} is marked closed, but {why}", claim.id)).about(&claim.id)
        };
        if verdict != Verdict::Green {
            tally.worse.push(
                unproven(format!("it is {verdict}"))
                    .showing(standing.map(|standing| standing.detail).unwrap_or_default()),
            );
            continue;
        }
        let is_new_probe = edited.contains_key(&claim.id);
        let on_base = edited.get(&claim.id).copied().or_else(|| base.matrix.verdict(claim));
        let is_on_record = old.map_or(!is_new_probe, |old| old.probe == claim.probe && !is_new_probe)
            && (seen_red.contains_key(&claim.id) || old.is_some_and(Claim::was_observed_red));
        let was_red = on_base == Some(Verdict::Red) || is_on_record;
        let debt = |source: &str, remedy| {
            Debt::new(Dimension::Evidence, claim.severity, format!("{} {source}", claim.id), remedy)
                .halved()
                .about(Some(&claim.id))
        };
        if claim.script().is_some() && !may_close(claim, &head.matrix, was_red) {
            tally.worse.push(unproven("its probe was never seen RED; give it a trap, or a `trap_waiver`".into()));
        } else if was_red && is_new_probe && !is_approved(claim) {
            tally.debts.push(debt("rests on a probe that its fixer wrote", "Land the probe first, as an open claim."));
        } else if !was_red && !head.matrix.probes.get(&claim.id).is_some_and(|probe| probe.is_trapped()) {
            tally
                .debts
                .push(debt("was closed without being seen RED", "Give it a trap, or have a maintainer merge it."));
        }
    }
}

/// A candidate must improve its target, and no machine decides a security trade-off.
pub(super) fn review_work(
    base: &Known,
    head: &Known,
    change: &Change,
    author: Author,
    is_strict: bool,
    tally: &mut Tally,
) {
    let improves = |claim: &Claim| progress(claim, &base.matrix, &head.matrix).is_some();
    // A closed claim is the target of a rework, which only an audit can judge.
    if let Some(target) = author.target().filter(|target| target.is_gap())
        && let Some(now) = head.matrix.standing(target)
    {
        // Tests that no longer run are not progress, unless a person is to be asked about them.
        let is_measured = !is_strict || !matches!(now.verdict, Verdict::Skip | Verdict::Broken);
        if !(is_measured && improves(target)) {
            let message = format!("{} is no better. It is {}: {}", target.id, now.verdict, now.detail);
            let output = head.matrix.probes.get(&target.id).map_or("", |probe| &probe.run.output);
            tally.worse.push(
                Objection::new(Rule::NoProgress, message.trim_end_matches([':', ' ']))
                    .about(&target.id)
                    .showing(output),
            );
        }
    }
    let tradeoffs = base.rules().claims.values().filter(|claim| claim.class == Some(Class::SecurityTradeoff));
    for claim in tradeoffs.filter(|&claim| (author.is_model() || author.target().is_some()) && improves(claim)) {
        let message = format!("it works on {}, a security trade-off: {}", claim.id, claim.title);
        tally.holds.push(Objection::new(Rule::SecurityTradeoff, message).about(&claim.id).lifted_by(change.edits()));
    }
}
