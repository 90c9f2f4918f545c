//! Run records on the state branch, one small file for each.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{STATE_BRANCH, config::Config, state::State};
use crate::{
    host::git::Repo,
    model::{
        condition::Condition,
        controller::Policy,
        ids::ClaimId,
        record::{RunRecord, Tried},
    },
};

/// What the state must know to write the next record, and to act on the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Runs {
    pub count: usize,
    /// The count when a person last resumed.
    pub resumed: usize,
    /// How many of each gap's attempts are in a record. Those of a cycle that was killed go into the next.
    pub recorded: BTreeMap<ClaimId, usize>,
    /// How often the controller has turned away from each gap.
    pub pivots: BTreeMap<ClaimId, usize>,
}

impl Runs {
    /// `condition` takes the place of the config's.
    pub fn policy(&self, config: &Config, condition: Option<&Condition>) -> Policy {
        let dogs = &config.watchdogs;
        Policy {
            cycles: dogs.cycles.get(),
            failures: dogs.failures.map_or(config.limits.iterations.saturating_mul(2), usize::from),
            growth: dogs.growth.get(),
            resumed: self.resumed,
            condition: condition.or(config.condition.as_ref()).cloned(),
        }
    }
}

fn path(cycle: usize) -> String {
    format!("runs/{cycle:06}.json")
}

impl State<'_> {
    /// Oldest first.
    pub fn runs(&self, repo: &Repo) -> Result<Vec<RunRecord>> {
        let read = |cycle| -> Result<RunRecord> {
            let damaged = || format!("{} on {STATE_BRANCH} is damaged; revert the commit that changed it", path(cycle));
            serde_json::from_slice(&repo.read(self.tree(), &path(cycle))?.with_context(damaged)?).with_context(damaged)
        };
        (1..=self.memory.runs.count).map(read).collect()
    }

    /// The attempts that are in no record yet.
    pub fn unrecorded(&self) -> Vec<Tried> {
        let mut tried = Vec::new();
        for (claim, record) in &self.memory.claims {
            let fresh = record.attempts.iter().skip(self.memory.runs.recorded.get(claim).copied().unwrap_or(0));
            tried.extend(fresh.map(|attempt| Tried {
                claim: claim.clone(),
                by: attempt.by.clone(),
                progressed: attempt.progressed,
                handed_over: record.parked.is_some() || record.question.is_some(),
            }));
        }
        tried
    }

    pub fn add_run(&mut self, record: &RunRecord) -> Result<()> {
        self.memory.runs.count = record.cycle;
        for tried in &record.attempts {
            *self.memory.runs.recorded.entry(tried.claim.clone()).or_default() += 1;
        }
        self.put(path(record.cycle), &(serde_json::to_string_pretty(record)? + "\n"))
    }
}
