//! What work there is, and how a change that was made on an earlier tip comes to land.

use anyhow::Result;

use super::{Cycle, promote, report};
use crate::{
    gate::{Author, weakness::Cure},
    model::{
        claim::Claim,
        ids::{ClaimId, TreeId},
        role::Role,
        spec::DraftWait,
    },
    store::fixes,
};

pub const FIX_COMMAND: &str = "fix command";

impl Cycle<'_> {
    /// Whether as many fixes wait for review as the limit allows.
    pub fn is_full(&self) -> Result<bool> {
        Ok(self.vacancies()? == 0)
    }

    /// How many more may.
    pub fn vacancies(&self) -> Result<usize> {
        Ok(self.staging.tip.rules().config.limits.unreviewed.saturating_sub(fixes::standing(&self.staged()?).count()))
    }

    /// Whether the limits allow a call in some cycle.
    pub fn can_spend(&self) -> bool {
        let limits = &self.staging.tip.rules().config.limits;
        let amounts = [
            limits.dollars,
            limits.calls.into(),
            limits.daily.dollars,
            limits.daily.calls.into(),
            limits.daily.minutes,
        ];
        limits.claims > 0 && amounts.iter().all(|&amount| amount > 0.0)
    }

    pub fn has_agent(&self) -> bool {
        self.can_spend() && !self.staging.tip.rules().config.cast(Role::Sculptor).is_empty()
    }

    /// Whether another cycle would find something to do.
    pub fn has_work(&self) -> Result<bool> {
        Ok((self.has_agent() && self.ready().next().is_some())
            || (self.has_prober() && !self.drafts_for(DraftWait::Probe)?.is_empty())
            || !self.aims()?.is_empty()
            || self.weaknesses()?.iter().any(|weakness| weakness.cure == Cure::Audit)
            || !self.untried_fixes()?.is_empty())
    }

    /// Whether the claim is a gap, or its fix has a finding against it.
    fn wants_change(&self, id: &ClaimId) -> bool {
        let mut findings = self.state.memory.reviews.values().flat_map(|review| &review.findings);
        self.staging.tip.rules().claims.get(id).is_some_and(Claim::is_gap)
            || findings.any(|finding| finding.claim == *id && finding.gap.is_none() && finding.cleared_by.is_none())
    }

    /// Judges against the tip a candidate that was made on an earlier one.
    pub fn land(&mut self, claim: &ClaimId, by: &str, argument: Option<String>, trees: [&TreeId; 2]) -> Result<bool> {
        let rules = self.staging.tip.subject.rules.clone();
        let Some(claim) = rules.claims.get(claim).filter(|_| self.wants_change(claim)) else { return Ok(false) };
        let author = if by == FIX_COMMAND {
            Author::Fix { target: claim }
        } else {
            Author::Agent { target: claim, argued: argument.is_some() }
        };
        match self.staging.judge.transplant(&mut self.staging.tip, trees, author, &self.state.memory.declined)? {
            Ok(judgement) => promote::settle(self, claim, by, argument, judgement),
            Err(lapse) => {
                self.staging.judge.bench.progress.say(&format!("{}: the change by {by} {lapse}", claim.id));
                Ok(false)
            }
        }
    }
}

/// Gates again each held change that a person has approved, and lets go of those that are moot.
pub fn approved(cycle: &mut Cycle) -> Result<()> {
    for (digest, change) in cycle.state.memory.held.clone().into_iter().filter(|(_, change)| !change.is_batch()) {
        let is_approved = cycle.staging.judge.approvals.has(&digest);
        if is_approved && cycle.is_full()? {
            continue;
        }
        let (before, after) = cycle.state.held_files(&digest)?;
        if is_approved || !cycle.wants_change(&change.claim) {
            if is_approved {
                // Saved before the change is staged, so that after a kill the gate still knows what was approved.
                cycle.state.memory.approved.insert(digest.clone(), change.held.edits());
                report::save(cycle)?;
                cycle.land(&change.claim, &change.by, change.argument, [&before, &after])?;
            }
            cycle.state.release(&digest)?;
            report::save(cycle)?;
        }
    }
    Ok(())
}
