//! What agents work on next, and by which route: one sculptor (REFINE) or a panel (SELECT).
//!
//! What nothing can check is dealt to nobody (DEFER), and gets a ticket.

use std::{cmp::Reverse, collections::BTreeSet};

use anyhow::Result;

use super::{Cycle, attempt::Task, triage};
use crate::{
    agent::{brief::Aim, roster::Roster},
    gate::weakness::{self, Cure, Weakness, Work},
    host::git::{Commit, Content},
    model::{
        claim::{Claim, Status},
        ids::ClaimId,
        role::Role,
        text::{clip, count},
        verdict::Verdict,
    },
    store::agents::Panel,
};

/// Attempts in a row without progress that make a plateau.
const PLATEAU: usize = 2;
const MOST_PATCH_BYTES: usize = 60_000;

impl<'a> Cycle<'a> {
    /// The gaps that are RED and wait for nothing, most valuable first.
    pub fn ready(&self) -> impl Iterator<Item = &Claim> {
        let tip = &self.staging.tip;
        let free = triage::register(tip.rules(), &self.state.memory).into_iter().filter(|(_, wait)| wait.is_none());
        free.map(|(claim, _)| claim).filter(|claim| tip.matrix.verdict(claim) == Some(Verdict::Red))
    }

    pub fn staged(&self) -> Result<Vec<Commit>> {
        self.staging.judge.repo().commits_between(self.staging.base_commit()?, self.staging.tip_commit()?)
    }

    /// A fix's change, without the ledgers.
    pub fn patch_of(&self, work: &Work) -> Result<String> {
        let (repo, rules) = (self.staging.judge.repo(), self.staging.tip.rules());
        let before = work.commit.parents.first().map_or_else(|| repo.empty_tree(), |parent| repo.tree_of(parent))?;
        let books = rules.book_paths().into_iter().map(|path| (path, Content::AsIn(before.clone())));
        Ok(clip(&repo.patch(&before, &repo.write(&work.commit.tree, books)?)?, MOST_PATCH_BYTES))
    }

    /// The debts of the agents' fixes. Those that no agent can work on any more are a person's.
    pub fn weaknesses(&self) -> Result<Vec<Weakness>> {
        let (rules, memory, commits) = (self.staging.tip.rules(), &self.state.memory, self.staged()?);
        let has_run_out = |id: &ClaimId| {
            let record = memory.claims.get(id).cloned().unwrap_or_default();
            let is_stuck = record.parked.is_some() || record.question.is_some();
            match rules.claims.get(id).map(|claim| claim.status) {
                Some(Status::Open) => is_stuck,
                Some(Status::Closed) => is_stuck || record.reworks() >= rules.config.limits.iterations,
                _ => true,
            }
        };
        let mut all: Vec<_> =
            weakness::works(&commits, memory).iter().flat_map(|work| work.weaknesses(rules)).collect();
        for weakness in &mut all {
            let is_beyond_agents = match &weakness.cure {
                Cure::Change(id) | Cure::Panel(id) => !self.has_agent() || has_run_out(id),
                Cure::Audit => !self.can_spend(),
                Cure::Person | Cure::Hard => false,
            };
            if is_beyond_agents {
                // A closed claim gets no ticket of its own for what an agent asked while reworking it.
                let asked = |id| {
                    memory.claims.get(id).is_some_and(|it| it.question.is_some())
                        && !rules.claims.get(id).is_some_and(Claim::is_gap)
                };
                weakness.cure = if weakness.debt.claim.as_ref().is_some_and(asked) { Cure::Hard } else { Cure::Person };
            }
        }
        Ok(all)
    }

    /// While the score is low, the debts that an attempt could clear now, the binding constraint's first.
    pub fn aims(&self) -> Result<Vec<(ClaimId, Weakness)>> {
        let Some(score) = &self.low_score else { return Ok(Vec::new()) };
        let (all, tip) = (self.weaknesses()?, &self.staging.tip);
        // An audit that is still to come may clear them.
        let unaudited = all.iter().filter(|it| it.cure == Cure::Audit).filter_map(|it| it.debt.claim.as_ref());
        let waiting: BTreeSet<_> = unaudited.chain(self.state.memory.held.values().map(|held| &held.claim)).collect();
        let ready: BTreeSet<_> = self.ready().map(|claim| &claim.id).collect();
        let aim = |weakness: &Weakness| {
            let (Cure::Change(id) | Cure::Panel(id)) = &weakness.cure else { return None };
            let is_free = ready.contains(id) || !tip.rules().claims.get(id)?.is_gap();
            (is_free && !waiting.contains(id)).then(|| (id.clone(), weakness.clone()))
        };
        let mut aims: Vec<_> = all.iter().filter_map(aim).collect();
        aims.sort_by_key(|(_, Weakness { debt, .. })| (Some(debt.dimension) != score.binding, Reverse(debt.points)));
        Ok(aims)
    }

    /// The next attempt on a claim.
    pub fn task(&self, claim: &Claim, aims: &[(ClaimId, Weakness)]) -> Result<Task<'a>> {
        let (tip, memory) = (&self.staging.tip, &self.state.memory);
        let (config, record) = (&tip.rules().config, memory.claims.get(&claim.id).cloned().unwrap_or_default());
        let debts: Vec<_> = aims.iter().filter(|(id, _)| *id == claim.id).map(|(_, weakness)| weakness).collect();
        let aim = debts.first().map(|first| Aim {
            dimension: first.debt.dimension.to_string(),
            debts: debts.iter().map(|weakness| weakness.debt.source.as_str()).collect::<Vec<_>>().join("\n"),
            needs_change: debts.iter().any(|weakness| matches!(weakness.cure, Cure::Change(_))),
        });

        let stalled = record.attempts.iter().skip(record.forgiven).rev().take_while(|it| !it.progressed).count();
        let (wants_panel, why) = match (&aim, &self.low_score) {
            (Some(aim), Some(score)) => (
                true,
                format!(
                    "the score is {:.2}, below {:.2}, so it aims at {}",
                    score.value, score.threshold, aim.dimension
                ),
            ),
            _ if config.panel == Panel::Always => (true, "the config asks for a panel".to_owned()),
            _ if stalled > 0 => (stalled >= PLATEAU, format!("{} made no progress", count(stalled, "attempt"))),
            _ => (false, "the gate can check the work".to_owned()),
        };
        // A gap that an audit opened carries on from the attempts whose fix was audited.
        let origins: BTreeSet<_> = debts.iter().filter_map(|it| it.debt.claim.as_ref()).chain([&claim.id]).collect();
        let earlier: Vec<_> =
            origins.into_iter().filter_map(|id| memory.claims.get(id)).flat_map(|it| &it.attempts).collect();
        let panels: Vec<_> = earlier.iter().map(|it| it.panel.as_slice()).filter(|panel| !panel.is_empty()).collect();
        let lacking = record.attempts.last().and_then(|attempt| attempt.lacking.as_deref());
        let has_red_team = aim.is_some() || !panels.is_empty();
        let roster =
            (wants_panel && config.can_seat_panel()).then(|| Roster::draw(config, &panels, has_red_team, lacking));
        let (roster, sculptors) = (roster.flatten(), config.cast(Role::Sculptor));
        // Each failure passes the gap to the next agent.
        let turn = if aim.is_some() { earlier.len() } else { record.failures() };
        Ok(Task {
            judge: self.staging.judge.clone(),
            tip: tip.clone(),
            claim: claim.clone(),
            sculptor: sculptors[turn % sculptors.len()].to_owned(),
            reason: format!("{}: {why}", if roster.is_some() { "SELECT" } else { "REFINE" }),
            roster,
            aim,
            staged: (!claim.is_gap()).then(|| self.fixes_of(&claim.id)).transpose()?,
            record,
            declined: memory.declined.clone(),
            budget: self.budget.clone(),
        })
    }

    fn fixes_of(&self, claim: &ClaimId) -> Result<String> {
        let commits = self.staged()?;
        let works = weakness::works(&commits, &self.state.memory);
        works.iter().filter(|work| work.fix.claim == *claim).map(|work| self.patch_of(work)).collect()
    }
}
