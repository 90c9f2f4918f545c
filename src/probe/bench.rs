//! Measures trees, one at a time, each as a clean checkout.
//!
//! A new bench measures everything afresh, on the whole tree. Once it is told to economize, it shows
//! each check only its `inputs` and reuses the verdicts that it may.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::Result;

use super::{
    Known, Selection, Subject,
    cache::{self, Cache},
    locked, scope,
    site::Site,
    sitting::{Scopes, Sitting},
    stray::Lookout,
    task::Stage,
    times::Times,
};
use crate::{
    host::{git::Content, sandbox::Role},
    model::{
        check::{Check, Distrust},
        claim::Claim,
        ids::{Digest, TreeId},
        matrix::{Matrix, Run},
    },
    render::progress::Progress,
    store::project::Project,
};

pub struct Bench<'p> {
    pub project: &'p Project,
    pub progress: &'p Progress,
    pub times: Times,
    /// Nothing under `--no-cache`.
    pub cache: Option<Cache>,
    name: String,
    pub(super) site: Site<'p>,
    /// Held while the site's folder is in use.
    pub(super) turn: Mutex<()>,
    pub(super) lookout: OnceLock<Lookout>,
    pub(super) confinement: OnceLock<String>,
    is_thrifty: AtomicBool,
    /// What shards have measured, by its terms.
    given: Mutex<HashMap<Digest, Matrix>>,
    distrusted: Mutex<BTreeSet<Distrust>>,
    pub(super) disagreements: Mutex<BTreeSet<String>>,
    reused: AtomicUsize,
}

impl<'p> Bench<'p> {
    pub fn open(project: &'p Project, name: &str, progress: &'p Progress) -> Result<Self> {
        let folder = project.cache_dir();
        Ok(Self {
            project,
            progress,
            times: Times::open(folder.join("times.json")),
            cache: project.caches.then(|| Cache::new(folder, name)),
            name: name.to_owned(),
            site: Site::open(project, name, Role::Judge)?,
            turn: Mutex::default(),
            lookout: OnceLock::new(),
            confinement: OnceLock::new(),
            is_thrifty: AtomicBool::new(false),
            given: Mutex::default(),
            distrusted: Mutex::default(),
            disagreements: Mutex::default(),
            reused: AtomicUsize::new(0),
        })
    }

    /// Makes the next measurement as on a new machine.
    pub fn wipe(&self) -> Result<()> {
        self.site.wipe()?;
        self.spare()?.wipe()
    }

    /// Moves into the other's site, with all that is set up and built there. The other gets a new one.
    pub fn take_site(&mut self, other: &mut Self) -> Result<()> {
        other.site.give_up()?;
        self.site = std::mem::replace(&mut other.site, Site::open(self.project, &other.name, Role::Judge)?);
        Ok(())
    }

    /// From now on these checks run on the whole tree, and none of their verdicts is reused.
    pub fn distrust(&self, checks: impl IntoIterator<Item = Distrust>) {
        locked(&self.distrusted).extend(checks);
    }

    pub fn distrusted(&self) -> BTreeSet<Distrust> {
        locked(&self.distrusted).clone()
    }

    pub fn economize(&self) {
        self.is_thrifty.store(true, Relaxed);
    }

    /// What confined the jobs that have run here.
    pub fn confinement(&self) -> Option<String> {
        self.confinement.get().cloned()
    }

    /// What would confine them, for a tree whose verdicts were all at hand.
    pub fn describe(&self, subject: &Subject) -> Result<String> {
        Ok(self.site.sandbox(&subject.rules, &[])?.describe().to_owned())
    }

    /// How many checks the cache has spared.
    pub fn reused(&self) -> usize {
        self.reused.load(Relaxed)
    }

    /// Checks the tree out and rebuilds it, for work that is not a plain measurement. `Err` says why
    /// the suite cannot run.
    pub fn with<T>(
        &self,
        subject: &Subject,
        suite: &str,
        work: impl FnOnce(&Stage) -> Result<T>,
    ) -> Result<Result<T, Run>> {
        self.within(subject, &BTreeSet::from([suite]), work)
    }

    /// The same, with every suite ready.
    pub fn with_all<T>(&self, subject: &Subject, work: impl FnOnce(&Stage) -> Result<T>) -> Result<Result<T, Run>> {
        self.within(subject, &subject.rules.config.suites.keys().map(String::as_str).collect(), work)
    }

    fn within<T>(
        &self,
        subject: &Subject,
        suites: &BTreeSet<&str>,
        work: impl FnOnce(&Stage) -> Result<T>,
    ) -> Result<Result<T, Run>> {
        let sitting = Sitting::begin(self, subject)?;
        let room = sitting.whole(&self.site, suites)?;
        room.block().map_or_else(|| work(&room.stage).map(Ok), |run| Ok(Err(run.clone())))
    }

    /// A failure that no claim expects is never reused: it may be a flake, and it decides the gate.
    pub fn measure(&self, subject: &Subject, selection: &Selection) -> Result<Matrix> {
        self.thriftily(subject, selection, false)
    }

    /// For a tree that is only compared with, whose failures the other side confirms or casts doubt on.
    pub fn measure_base(&self, subject: &Subject, selection: &Selection) -> Result<Matrix> {
        self.thriftily(subject, selection, true)
    }

    /// On the whole tree, with nothing reused.
    pub fn afresh(&self, subject: &Subject, selection: &Selection) -> Result<Matrix> {
        let checks = selection.checks(&subject.rules);
        if checks.is_empty() {
            Ok(Matrix::default())
        } else {
            Sitting::begin(self, subject)?.run(&checks, &Scopes::new())
        }
    }

    /// Runs checks once more where they ran before, and withdraws each kept verdict that does not repeat.
    pub fn repeat(&self, Known { subject, matrix }: &Known, selection: &Selection) -> Result<Matrix> {
        let checks = selection.checks(&subject.rules);
        if checks.is_empty() {
            return Ok(Matrix::default());
        }
        let sitting = Sitting::begin(self, subject)?;
        let mut scopes = self.scopes(&sitting, &checks)?;
        scopes.retain(|check, _| matrix.second_hand.contains(check));
        let again = sitting.run(&checks, &scopes)?;
        drop(sitting);
        self.withdraw(
            subject,
            checks.into_iter().filter(|check| matrix.difference(&again, check).is_some()).collect(),
        )?;
        Ok(again)
    }

    /// Takes these checks' verdicts on this tree out of the cache.
    pub fn withdraw(&self, subject: &Subject, checks: Vec<Check>) -> Result<()> {
        let Some(cache) = self.cache.as_ref().filter(|cache| !checks.is_empty() && !cache.is_empty()) else {
            return Ok(());
        };
        let sitting = Sitting::begin(self, subject)?;
        let scopes = self.scopes(&sitting, &checks)?;
        cache.keyed(&sitting, &checks, &scopes)?.map_or(Ok(()), |keyed| keyed.withdraw(&checks))
    }

    /// What today's probes of these claims make of the code in an earlier tree.
    pub fn measure_earlier(&self, today: &Subject, earlier: &TreeId, claims: &[&Claim]) -> Result<Matrix> {
        let probes = claims.iter().filter_map(|claim| today.rules.script_path(claim)).chain(today.rules.folders());
        let tree = self.project.repo.write(earlier, probes.map(|path| (path, Content::AsIn(today.tree.clone()))))?;
        let subject = Subject { tree, near: None, rules: today.rules.clone() };
        let checks = Selection::of(claims.iter().copied()).checks(&subject.rules);
        let sitting = Sitting::begin(self, &subject)?;
        let scopes = if self.is_thrifty.load(Relaxed) { self.scopes(&sitting, &checks)? } else { Scopes::new() };
        sitting.run(&checks, &scopes)
    }

    /// A matrix in parts, each under terms that mean the same on any machine.
    pub fn pack(&self, subject: &Subject, mut matrix: Matrix) -> Result<Vec<(Digest, Matrix)>> {
        let (sitting, checks) = (Sitting::begin(self, subject)?, matrix.checks().collect::<Vec<_>>());
        let terms = cache::terms(&sitting, &checks, &self.scopes(&sitting, &checks)?)?;
        Ok(terms.into_iter().zip(checks.iter().map(|check| matrix.take(check))).collect())
    }

    /// Takes what another job has packed as measured.
    pub fn accept(&self, parts: Vec<(Digest, Matrix)>) {
        locked(&self.given).extend(parts);
    }

    fn thriftily(&self, subject: &Subject, selection: &Selection, is_base: bool) -> Result<Matrix> {
        let mut checks = selection.checks(&subject.rules);
        if checks.is_empty() || !self.is_thrifty.load(Relaxed) {
            return self.afresh(subject, selection);
        }
        let sitting = Sitting::begin(self, subject)?;
        let (scopes, mut matrix) = (self.scopes(&sitting, &checks)?, Matrix::default());
        let mut settle = |check: &Check, part: Option<Matrix>| {
            let part = part.filter(|part| part.checks().eq([check.clone()]));
            part.map(|part| matrix.extend(Matrix { second_hand: [check.clone()].into(), ..part })).is_some()
        };
        if !locked(&self.given).is_empty() {
            let mut terms = cache::terms(&sitting, &checks, &scopes)?.into_iter();
            checks.retain(|check| {
                !settle(check, terms.next().and_then(|terms| locked(&self.given).get(&terms).cloned()))
            });
        }
        let mut reuse = |checks: &mut Vec<Check>, mut found: HashMap<Check, Matrix>| {
            locked(&self.distrusted).iter().for_each(|it| _ = found.remove(&it.check));
            found.retain(|check, part| is_base || cache::surprises(check, part, &subject.rules).is_empty());
            let wanted = checks.len();
            checks.retain(|check| !settle(check, found.remove(check)));
            self.reused.fetch_add(wanted - checks.len(), Relaxed);
        };
        // A base has most often been measured before.
        if let Some(cache) = self.cache.as_ref().filter(|_| is_base && !checks.is_empty()) {
            let found = cache.peek(&sitting, &checks, &scopes)?;
            reuse(&mut checks, found);
        }
        let cache = self.cache.as_ref().filter(|_| !checks.is_empty());
        let rest = match cache.map(|cache| cache.keyed(&sitting, &checks, &scopes)).transpose()?.flatten() {
            Some(keyed) => {
                reuse(&mut checks, keyed.find());
                keyed.run(&checks)?
            }
            None => sitting.run(&checks, &scopes)?,
        };
        matrix.extend(rest);
        Ok(matrix)
    }

    pub(super) fn scopes(&self, sitting: &Sitting, checks: &[Check]) -> Result<Scopes> {
        let mut scopes = scope::of(checks, &sitting.subject.rules, &sitting.files)?;
        locked(&self.distrusted).iter().for_each(|it| _ = scopes.remove(&it.check));
        Ok(scopes)
    }

    /// A second checkout, for traps.
    pub(super) fn spare(&self) -> Result<Site<'p>> {
        Site::open(self.project, &format!("{}-traps", self.name), Role::Judge)
    }
}
