//! Drafts in a cycle: where they come from, and what the state learns of them.

use anyhow::Result;

use super::{Cycle, Options, staging::Staging};
use crate::{
    model::{role::Role, spec::DraftWait},
    store::{
        drafts::{self, Draft, Register},
        source::Files,
        state::Memory,
    },
};

/// Starts the name of a spec that comes from a labelled issue.
pub const LABELLED: &str = "issue-";

impl Staging<'_> {
    pub fn drafts(&self, memory: &Memory) -> Result<Register> {
        drafts::register(self.tip.rules(), Files::Tree(self.judge.repo(), &self.tip.subject.tree), memory)
    }
}

impl Cycle<'_> {
    /// The drafts that wait for this.
    pub fn drafts_for(&self, wanted: DraftWait) -> Result<Vec<Draft>> {
        let register = self.staging.drafts(&self.state.memory)?.into_iter();
        Ok(register.filter(|(_, wait)| *wait == wanted).map(|(draft, _)| draft).collect())
    }

    pub fn has_prober(&self) -> bool {
        self.can_spend() && !self.staging.tip.rules().config.cast(Role::Prober).is_empty()
    }
}

/// Remembers the drafts of this cycle's sources, in place of what those sources gave before.
pub fn take(options: &Options, staging: &Staging, memory: &mut Memory) {
    // By the default branch, so that a draft outlives a staging branch that is thrown away.
    let rules = staging.base.rules();
    let suites = &rules.config.suites;
    let Some((suite, _)) = suites.get_key_value(drafts::SUITE).or(suites.first()) else { return };
    let specs = || options.sources.iter().chain(options.issues.iter().flatten());
    specs().flat_map(|spec| &spec.notes).for_each(|note| staging.judge.bench.progress.say(note));
    let is_replaced = |origin: &str| {
        specs().any(|spec| spec.name == origin) || (options.issues.is_some() && origin.starts_with(LABELLED))
    };
    let mut fresh = drafts::unclaimed(rules, specs());
    // Each keeps its place, so that the same sources change nothing.
    memory.drafts.taken.retain_mut(|draft| {
        let now = fresh.shift_remove(&draft.id());
        if !draft.entry.origin().is_some_and(is_replaced) {
            return !rules.claims.contains_key(&draft.id());
        }
        now.map(|entry| *draft = Draft { suite: suite.clone(), entry }).is_some()
    });
    memory.drafts.taken.extend(fresh.into_values().map(|entry| Draft { suite: suite.clone(), entry }));
}
