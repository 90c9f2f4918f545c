//! The verdict cache. Each bench writes a shelf of its own, and reads no shelf that is trusted less.

mod key;
mod outside;
mod shelf;
mod stamp;
mod survey;
mod tools;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Mutex,
};

use anyhow::{Context, Result};

pub use self::key::terms;
use self::{
    key::Machine,
    shelf::{Entry, Shelf},
};
use super::{
    locked,
    sitting::{Scopes, Sitting},
};
use crate::{
    model::{check::Check, ids::Digest, matrix::Matrix, reading::Outcome, verdict::Verdict},
    store::rules::Rules,
};

/// The benches that keep verdicts: for changes under review, for what they are compared with, and for the loop.
pub const HEAD: &str = "head";
pub const BASE: &str = "base";
pub const LOOP: &str = "loop";

pub struct Cache {
    folder: PathBuf,
    own: String,
    /// While this is set, new lines go here and not to the shelf.
    diverted: Mutex<Option<String>>,
}

/// The keys of some checks on one tree.
pub struct Keyed<'a> {
    cache: &'a Cache,
    sitting: &'a Sitting<'a>,
    scopes: &'a Scopes,
    machine: Machine,
    keys: HashMap<Check, Digest>,
}

impl Cache {
    pub fn new(folder: PathBuf, own: &str) -> Self {
        Self { folder, own: own.to_owned(), diverted: Mutex::default() }
    }

    fn shelf(&self, name: &str) -> Shelf {
        Shelf::new(&self.folder, name)
    }

    pub fn is_empty(&self) -> bool {
        [HEAD, BASE, LOOP].iter().all(|name| !self.shelf(name).exists())
    }

    /// Collects new entries from now on, for another job to [`add`](Self::add). Gives those so far.
    pub fn divert(&self) -> String {
        locked(&self.diverted).replace(String::new()).unwrap_or_default()
    }

    pub fn add(&self, lines: &str) {
        match &mut *locked(&self.diverted) {
            Some(diverted) => diverted.push_str(lines),
            None => self.shelf(&self.own).add(lines),
        }
    }

    /// Nothing if `setup` fails. It runs first, since what it installs may differ from day to day.
    pub fn keyed<'a>(
        &'a self,
        sitting: &'a Sitting,
        checks: &[Check],
        scopes: &'a Scopes,
    ) -> Result<Option<Keyed<'a>>> {
        if sitting.subject.rules.config.setup.is_some() && sitting.set_up()?.is_err() {
            return Ok(None);
        }
        self.keyed_as_is(sitting, checks, scopes).map(Some)
    }

    /// The verdicts for what an earlier `setup` left in the site, which spares a checkout. If a job has altered
    /// that since, there are none.
    pub fn peek(&self, sitting: &Sitting, checks: &[Check], scopes: &Scopes) -> Result<HashMap<Check, Matrix>> {
        if !sitting.bench.site.was_set_up(&sitting.subject.tree, &sitting.files, &sitting.subject.rules) {
            return Ok(HashMap::new());
        }
        Ok(self.keyed_as_is(sitting, checks, scopes)?.find())
    }

    fn keyed_as_is<'a>(&'a self, sitting: &'a Sitting, checks: &[Check], scopes: &'a Scopes) -> Result<Keyed<'a>> {
        let machine = Machine::of(sitting);
        let furnishings = machine.furnishings(sitting);
        let key = |(check, terms): (&Check, Digest)| {
            let around = if scopes.contains_key(check) { "" } else { furnishings.as_str() };
            (check.clone(), Digest::of([machine.digest.as_str(), around, terms.as_str()]))
        };
        let keys = checks.iter().zip(terms(sitting, checks, scopes)?).map(key).collect();
        Ok(Keyed { cache: self, sitting, scopes, machine, keys })
    }
}

impl Keyed<'_> {
    /// The verdicts that this bench may use.
    pub fn find(&self) -> HashMap<Check, Matrix> {
        let own = self.cache.own.as_str();
        self.find_on(if own == HEAD { vec![BASE, HEAD] } else { vec![own] }).into_iter().collect()
    }

    /// The verdicts that the other benches may use.
    pub fn find_others(&self) -> Vec<(Check, Matrix)> {
        self.find_on([HEAD, BASE, LOOP].into_iter().filter(|name| *name != self.cache.own).collect())
    }

    fn find_on(&self, shelves: Vec<&str>) -> Vec<(Check, Matrix)> {
        let (wanted, mut parts): (HashSet<_>, _) = (self.keys.values().collect(), Vec::new());
        for name in shelves {
            let mut found = self.cache.shelf(name).find(&wanted);
            for (check, Entry { outside, part }) in
                self.keys.iter().filter_map(|(check, key)| Some((check, found.remove(key)?)))
            {
                if outside.iter().all(|(path, stamp)| self.machine.survey.named(path).as_ref() == Some(stamp)) {
                    parts.push((check.clone(), part));
                }
            }
        }
        parts
    }

    /// Runs these checks, and keeps each result that is worth it.
    pub fn run(&self, checks: &[Check]) -> Result<Matrix> {
        let Machine { variables, has_npm, digest, survey: before } = &self.machine;
        let (linked, mut named) = (outside::linked(self.sitting, variables)?, Vec::new());
        for check in checks {
            let own = outside::named(self.sitting, check, !self.scopes.contains_key(check), variables, *has_npm)?;
            if let Some(paths) = own.map(|own| &own | &linked)
                && paths.iter().all(|path| before.named(path).is_some())
            {
                named.push((check, paths));
            }
        }
        let mut matrix = self.sitting.run(checks, self.scopes)?;
        // Whoever installed something meanwhile has left results that belong to neither state.
        let now = (!named.is_empty()).then(|| Machine::of(self.sitting));
        let Some(Machine { survey: after, .. }) = now.filter(|now| now.digest == *digest) else { return Ok(matrix) };
        let mut lines = String::new();
        for (check, paths) in named {
            let (steady, changed): (Vec<_>, Vec<_>) =
                paths.into_iter().partition(|path| before.named(path) == after.named(path));
            let outside = steady.into_iter().filter_map(|path| after.named(&path).map(|stamp| (path, stamp)));
            let is_second_hand = matrix.second_hand.contains(check);
            let entry = Entry { outside: outside.collect(), part: matrix.take(check) };
            if entry.part.is_repeatable() && changed.iter().all(|path| outside::is_scratch(path)) {
                lines.extend(Shelf::line(&self.keys[check], &entry));
            }
            matrix.extend(entry.part);
            matrix.second_hand.extend(is_second_hand.then(|| check.clone()));
        }
        self.cache.add(&lines);
        Ok(matrix)
    }

    /// Takes these verdicts off every shelf. That can only cost time, so any bench may.
    pub fn withdraw<'c>(&self, checks: impl IntoIterator<Item = &'c Check>) -> Result<()> {
        let keys: Vec<_> = checks.into_iter().filter_map(|check| self.keys.get(check)).cloned().collect();
        ([HEAD, BASE, LOOP].iter().try_for_each(|name| self.cache.shelf(name).withdraw(&keys))).with_context(|| {
            format!("could not take a wrong verdict out of {}; delete that folder", self.cache.folder.display())
        })
    }
}

/// The failures in a check that no claim expects. One may be a flake, which must not stick.
pub fn surprises<'a>(check: &Check, matrix: &'a Matrix, rules: &Rules) -> BTreeSet<&'a str> {
    match check {
        Check::Harness(_) => BTreeSet::new(),
        Check::Probe(id) => {
            let Some((id, probe)) = matrix.probes.get_key_value(id) else { return BTreeSet::new() };
            let is_surprise =
                probe.run.verdict == Verdict::Red && !rules.claims.get(id).is_some_and(|claim| claim.expects_red());
            probe.escaped_traps().map(|(name, _)| name.as_str()).chain(is_surprise.then_some(id.as_str())).collect()
        }
        Check::Suite(name) => {
            let Some(run) = matrix.measured(name) else { return BTreeSet::new() };
            let failed = run.reading().cases().iter().filter(|case| case.outcome == Outcome::Failed);
            let mut failed: BTreeSet<_> = failed.map(|case| case.id.as_str()).collect();
            for claim in rules.claims.values().filter(|claim| claim.suite == *name && claim.expects_red()) {
                run.cases_of(claim).iter().for_each(|case| _ = failed.remove(case.id.as_str()));
            }
            failed
        }
    }
}
