//! Approvals are bound to content, so they outlive a rebase and die with an amendment.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::{ClaimId, Digest};

/// One thing going from one content to another. An empty side means that it does not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// Such as `file src/a.py` or `claim CLI-1`.
    pub subject: String,
    pub before: String,
    pub after: String,
}

pub fn digest_of(edits: &[Edit]) -> Digest {
    let sorted: BTreeSet<_> = edits.iter().collect();
    Digest::of(sorted.into_iter().flat_map(|edit| [&edit.subject, &edit.before, &edit.after]))
}

/// All that people have approved.
#[derive(Clone, Debug, Default)]
pub struct Approvals {
    digests: BTreeSet<Digest>,
    edits: BTreeSet<Edit>,
    dispositions: BTreeSet<(ClaimId, String)>,
}

impl Approvals {
    pub fn approve(&mut self, digest: Digest) {
        self.digests.insert(digest);
    }

    /// A person set this claim's status themselves, so the ledger edit needs no second approval.
    pub fn dispose(&mut self, claim: ClaimId, status: super::claim::Status) {
        self.dispositions.insert((claim, status.to_string()));
    }

    /// Learns what an approved digest stands for, so that a later gate, which sees those edits
    /// among others, honours it. The source need not be trusted: the edits must hash to the digest.
    pub fn explain(&mut self, edits: &[Edit]) {
        if self.digests.contains(&digest_of(edits)) {
            self.edits.extend(edits.iter().cloned());
        }
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.digests.contains(digest)
    }

    pub fn has_disposed(&self, claim: &ClaimId, status: super::claim::Status) -> bool {
        self.dispositions.contains(&(claim.clone(), status.to_string()))
    }

    /// The edits that still need a person.
    pub fn pending(&self, edits: &[Edit]) -> Vec<Edit> {
        let pending: Vec<_> = edits.iter().filter(|edit| !self.covers(edit)).cloned().collect();
        if self.has(&digest_of(&pending)) || self.has(&digest_of(edits)) { Vec::new() } else { pending }
    }

    /// Approved steps chain: A to B and B to C cover A to C.
    fn covers(&self, edit: &Edit) -> bool {
        let steps: Vec<_> = self.edits.iter().filter(|step| step.subject == edit.subject).collect();
        let mut reached = vec![&edit.before];
        let mut next = 0;
        while let Some(&from) = reached.get(next) {
            for step in steps.iter().filter(|step| &step.before == from) {
                if step.after == edit.after {
                    return true;
                }
                if !reached.contains(&&step.after) {
                    reached.push(&step.after);
                }
            }
            next += 1;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, before: &str, after: &str) -> Edit {
        Edit { subject: format!("file {path}"), before: before.into(), after: after.into() }
    }

    fn approving(items: &[&[Edit]]) -> Approvals {
        let mut approvals = Approvals::default();
        for item in items {
            approvals.approve(digest_of(item));
            approvals.explain(item);
        }
        approvals
    }

    #[test]
    fn approved_steps_chain_and_combine() {
        let approvals = approving(&[&[edit("a", "1", "2")], &[edit("a", "2", "3"), edit("b", "", "1")]]);
        assert_eq!(approvals.pending(&[edit("a", "1", "3"), edit("b", "", "1")]), []);
    }

    #[test]
    fn an_approval_is_void_once_either_side_changes() {
        let approvals = approving(&[&[edit("a", "1", "2")]]);
        for changed in [edit("a", "1", "9"), edit("a", "9", "2"), edit("b", "1", "2"), edit("a", "2", "1")] {
            let changed = [changed];
            assert_eq!(approvals.pending(&changed), changed);
        }
    }

    #[test]
    fn an_explanation_that_nobody_approved_counts_for_nothing() {
        let mut approvals = approving(&[&[edit("a", "1", "2")]]);
        approvals.explain(&[edit("b", "1", "2")]);
        assert_eq!(approvals.pending(&[edit("a", "1", "2"), edit("b", "1", "2")]), [edit("b", "1", "2")]);
    }

    #[test]
    fn a_digest_that_is_not_explained_covers_the_whole_or_what_was_left_of_it() {
        let both = [edit("a", "1", "2"), edit("b", "1", "2")];
        for shown in [&both[..], &both[1..]] {
            let mut approvals = approving(&[&both[..1]]);
            approvals.approve(digest_of(shown));
            assert_eq!(approvals.pending(&both), []);
        }
    }
}
