//! What a person told gap-loop to do, on GitHub or at the command line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    approval::Approvals,
    claim::Status,
    ids::{ClaimId, CommitId, Digest},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// Stable and unique, such as `comment-123`. The state remembers the ids that it has applied.
    pub id: String,
    pub by: String,
    #[serde(flatten)]
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "order", rename_all = "lowercase")]
pub enum Order {
    /// Lets a held item through.
    Approve {
        digest: Digest,
    },
    /// Discards a held item, or takes back its approval. The same change is not offered again.
    Reject {
        digest: Digest,
    },
    Defer {
        claim: ClaimId,
        reason: String,
    },
    Accept {
        claim: ClaimId,
        reason: String,
    },
    /// Answers a question. The answer goes into the ledger and every later brief.
    Decide {
        claim: ClaimId,
        answer: String,
    },
    /// Unparks a gap and gives it a new allowance of attempts.
    Retry {
        claim: ClaimId,
    },
    Park {
        claim: ClaimId,
        reason: String,
    },
    /// Takes the claim's fixes off the staging branch. They are not offered again.
    Drop {
        claim: ClaimId,
    },
    /// Lets the loop go on after a watchdog has halted it.
    Resume,
    /// The pull request was closed unmerged at this commit. Its fixes are not offered again.
    Decline {
        head: CommitId,
    },
}

/// The approvals that stand after these decisions, oldest first.
pub fn approvals(decisions: &[Decision]) -> Approvals {
    let mut approvals = Approvals::default();
    for (at, decision) in decisions.iter().enumerate() {
        match &decision.order {
            Order::Approve { digest } => {
                let rejection = Order::Reject { digest: digest.clone() };
                if decisions[at..].iter().all(|later| later.order != rejection) {
                    approvals.approve(digest.clone());
                }
            }
            Order::Defer { claim, .. } => approvals.dispose(claim.clone(), Status::Deferred),
            Order::Accept { claim, .. } => approvals.dispose(claim.clone(), Status::Accepted),
            _ => {}
        }
    }
    approvals
}
