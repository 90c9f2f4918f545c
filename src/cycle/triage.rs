//! Which gap comes next, and why others must wait.

use std::collections::HashMap;

use crate::{
    model::{
        claim::{Claim, Class, Status},
        ids::ClaimId,
    },
    store::{rules::Rules, state::Memory},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Wait<'a> {
    Parked(&'a str),
    Question(&'a str),
    Approval,
    Claim(&'a ClaimId),
    /// A part of it that is still a draft.
    Part(&'a str),
}

impl std::fmt::Display for Wait<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Parked(why) => write!(f, "parked: {why}"),
            Self::Question(question) => write!(f, "waits for an answer: {question}"),
            Self::Approval => f.write_str("its change waits for approval"),
            Self::Claim(id) => write!(f, "waits for {id}"),
            Self::Part(id) => write!(f, "waits for the draft {id}"),
        }
    }
}

/// Every gap, most valuable first, each with what it waits for, if anything.
pub fn register<'a>(rules: &'a Rules, memory: &'a Memory) -> Vec<(&'a Claim, Option<Wait<'a>>)> {
    let needs = rules.prerequisites();
    let mut unlocks: HashMap<&ClaimId, usize> = HashMap::new();
    for id in needs.iter().filter(|(id, _)| rules.claims[**id].is_gap()).flat_map(|(_, ids)| ids) {
        *unlocks.entry(id).or_default() += 1;
    }
    let parts: HashMap<_, _> = memory.drafts.coming_parts(rules).collect();
    let wait = |claim: &Claim| {
        let record = memory.claims.get(&claim.id);
        let is_unmet = |id: &&&ClaimId| matches!(rules.claims[**id].status, Status::Open | Status::Deferred);
        (record.and_then(|record| record.parked.as_deref()).map(Wait::Parked))
            .or_else(|| Some(Wait::Question(&record?.question.as_ref()?.text)))
            .or_else(|| {
                memory
                    .held
                    .values()
                    .any(|change| change.claim == claim.id && !change.is_batch())
                    .then_some(Wait::Approval)
            })
            .or_else(|| needs.get(&claim.id)?.iter().find(is_unmet).map(|id| Wait::Claim(id)))
            .or_else(|| parts.get(claim.id.as_str()).map(|id| Wait::Part(id)))
    };
    let mut gaps: Vec<_> =
        rules.claims.values().filter(|claim| claim.is_gap()).map(|claim| (claim, wait(claim))).collect();
    // The sort is stable, so the ledger's order settles ties.
    gaps.sort_by_cached_key(|(claim, _)| {
        let class = match claim.class {
            Some(Class::BrokenRoute | Class::WireMismatch) => 0,
            Some(Class::MissingSurface) | None => 1,
            Some(Class::Staging) => 2,
            Some(Class::Friction) => 3,
            Some(Class::SecurityTradeoff) => 4,
        };
        let tried = memory.claims.get(&claim.id).map_or(0, |record| record.failures());
        (
            memory.runs.pivots.get(&claim.id).copied(),
            claim.severity,
            class,
            std::cmp::Reverse(unlocks.get(&claim.id).copied()),
            tried,
        )
    });
    gaps
}
