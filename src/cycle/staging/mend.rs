//! Takes back what gap-loop wrote in the staging branch's ledger, where events have overtaken it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Staging;
use crate::{
    ceremony::reconcile::reopening,
    gate::Judgement,
    model::{
        claim::{Claim, Probe, Status},
        ids::CommitId,
        text::some_of,
        verdict::Verdict,
    },
    probe::{Known, Subject},
    store::source::Files,
};

/// A commit on `tip`, if the gate objects to any such claim. `is_ours` says that no person has a commit on the
/// branch, so that one which fails can be dropped instead.
pub fn commit(staging: &Staging, tip: &CommitId, judgement: &Judgement, is_ours: bool) -> Result<Option<CommitId>> {
    let (repo, base, Subject { tree, rules, .. }) = (staging.judge.repo(), &staging.base, staging.subject(tip)?);
    let objected: BTreeSet<_> = judgement.worse.iter().chain(&judgement.holds).flat_map(|it| &it.claim).collect();
    let (mut amendments, mut words) = (Vec::new(), Vec::new());
    for claim in objected.into_iter().filter_map(|id| rules.claims.get(id)) {
        let [was, now] = [base, &judgement.head].map(|side| side.matrix.verdict(claim));
        let is_moot = has_no_tests(claim, base) && has_no_tests(claim, &judgement.head);
        let is_red = now == Some(Verdict::Red);
        let is_mended = (is_moot || matches!(was, Some(Verdict::Green | Verdict::Flaky))) && !is_red;
        let restored = |old| {
            let old = base.rules().amendment(old, |_| {}).entry;
            rules.amendment(claim, |new| {
                (new.status, new.observed, new.evidence) = (old.status, old.observed, old.evidence)
            })
        };
        let old = base.rules().claims.get(&claim.id);
        let was_closed = old.is_some_and(|old| old.status == Status::Closed);
        // gap-loop notes what it saw with each status that it gives. A person's word is not for it to take back.
        let is_own = is_ours || old.is_some_and(|old| old.observed != claim.observed);
        let (verb, amendment) = match (old, claim.status) {
            // The regression has left the default branch.
            (Some(old), Status::Open) if is_own && was_closed && is_mended => ("restore", restored(old)),
            // Its tests were renamed or deleted there, which is no fault of the fix.
            (Some(old), Status::Closed) if is_own && !was_closed && is_moot => ("restore", restored(old)),
            _ if is_ours => continue,
            (None, Status::Open | Status::Closed) if is_moot && staging.judge.seen_red.contains_key(&claim.id) => {
                ("retire", rules.amendment(claim, |entry| entry.rule(Status::Retired, "its tests are gone")))
            }
            // A merge or a person has undone the fix.
            (_, Status::Closed) if !was_closed && is_red => {
                ("reopen", reopening(&rules, claim, &judgement.head.matrix))
            }
            _ => continue,
        };
        amendments.push(amendment);
        words.push(format!("{verb} {}", claim.id));
    }
    if amendments.is_empty() {
        return Ok(None);
    }
    let tree = rules.amend(Files::Tree(repo, &tree), &amendments)?.onto_tree(repo, &tree)?;
    repo.commit(&tree, &[tip], &format!("Update the ledger: {}\n", some_of(words, 5))).map(Some)
}

fn has_no_tests(claim: &Claim, side: &Known) -> bool {
    matches!(claim.probe, Some(Probe::Tests(_)))
        && side.matrix.measured(&claim.suite).is_some_and(|run| run.cases_of(claim).is_empty())
}
