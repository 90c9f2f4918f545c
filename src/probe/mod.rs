//! Runs suites and probes on a tree, and turns what they leave into a matrix.

mod bench;
mod builds;
pub mod cache;
pub mod canary;
mod fresh;
mod pool;
pub mod reports;
mod room;
mod scope;
mod seal;
pub mod site;
mod sitting;
mod stray;
pub mod task;
mod times;
mod verify;
mod view;
mod walk;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub use self::{bench::Bench, verify::is_still_short};
use crate::{
    model::{
        check::Check,
        claim::Claim,
        ids::{ClaimId, CommitId, TreeId},
        matrix::Matrix,
    },
    store::rules::Rules,
};

/// A tree, and the rules to measure it by.
#[derive(Clone)]
pub struct Subject {
    pub tree: TreeId,
    /// The commit that has this tree, or that it was made from.
    pub near: Option<CommitId>,
    pub rules: Arc<Rules>,
}

/// A subject that has been measured.
#[derive(Clone)]
pub struct Known {
    pub subject: Subject,
    pub matrix: Matrix,
}

/// What to measure.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    All,
    Only(Parts),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts {
    pub suites: BTreeSet<String>,
    pub harnesses: BTreeSet<String>,
    /// Claims with a script probe.
    pub claims: BTreeSet<ClaimId>,
}

impl Parts {
    /// Adds what the claim's verdict comes from.
    pub fn add(&mut self, claim: &Claim) {
        if claim.script().is_some() {
            self.claims.insert(claim.id.clone());
        } else {
            self.suites.insert(claim.suite.clone());
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl FromIterator<Check> for Selection {
    fn from_iter<T: IntoIterator<Item = Check>>(checks: T) -> Self {
        let mut parts = Parts::default();
        for check in checks {
            match check {
                Check::Suite(name) => parts.suites.insert(name),
                Check::Harness(suite) => parts.harnesses.insert(suite),
                Check::Probe(id) => parts.claims.insert(id),
            };
        }
        Self::Only(parts)
    }
}

impl Selection {
    /// Whole suites come first, since they usually take longest.
    pub fn checks(&self, rules: &Rules) -> Vec<Check> {
        let mut checks = Vec::new();
        for (name, suite) in &rules.config.suites {
            checks.extend((suite.run.is_some() && self.has_suite(name)).then(|| Check::Suite(name.clone())));
            checks.extend((!suite.harness.is_empty() && self.has_harness(name)).then(|| Check::Harness(name.clone())));
        }
        let scripted = rules.claims.values().filter(|claim| claim.script().is_some() && self.has_claim(&claim.id));
        checks.extend(scripted.map(|claim| Check::Probe(claim.id.clone())));
        checks
    }

    pub fn of<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Self {
        let mut parts = Parts::default();
        claims.into_iter().for_each(|claim| parts.add(claim));
        Self::Only(parts)
    }

    fn has_suite(&self, name: &str) -> bool {
        !matches!(self, Self::Only(parts) if !parts.suites.contains(name))
    }

    fn has_harness(&self, suite: &str) -> bool {
        !matches!(self, Self::Only(parts) if !parts.harnesses.contains(suite))
    }

    fn has_claim(&self, id: &ClaimId) -> bool {
        !matches!(self, Self::Only(parts) if !parts.claims.contains(id))
    }
}

impl Subject {
    pub fn with_tree(&self, tree: TreeId) -> Self {
        Self { tree, ..self.clone() }
    }
}

impl Known {
    pub fn rules(&self) -> &Rules {
        &self.subject.rules
    }
}

/// A worker that panics ends the whole run, so what it held need not be doubted.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
