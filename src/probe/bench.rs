//! Measures trees, one at a time, each as a clean checkout.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::SystemTime,
};

use anyhow::{Result, anyhow};

use super::{
    Selection, Subject, fresh,
    site::Site,
    stray::{self, Lookout},
    task::{Stage, Variables},
};
use crate::{
    host::{
        git::{Content, TreeFile},
        sandbox::Role,
    },
    model::{
        claim::Claim,
        ids::TreeId,
        matrix::{Matrix, ProbeRun, Run, SuiteRun},
        verdict::Verdict,
    },
    render::progress::Progress,
    store::project::Project,
};

pub struct Bench<'p> {
    pub project: &'p Project,
    pub progress: &'p Progress,
    site: Site<'p>,
    /// Held while the site's folder is in use.
    turn: Mutex<()>,
    lookout: OnceLock<Lookout>,
    confinement: OnceLock<String>,
}

enum Task<'a> {
    Suite(&'a str),
    Harness(&'a str, &'a str),
    Probe(&'a Claim),
    Trap(&'a Claim, String),
}

/// Why a suite's command and probes cannot run: by suite, then by the artifact at fault, if it is one.
type Blocks<'a> = BTreeMap<&'a str, Vec<(Option<&'a str>, Run)>>;

impl<'p> Bench<'p> {
    pub fn open(project: &'p Project, name: &str, progress: &'p Progress) -> Result<Self> {
        let site = Site::open(project, name, Role::Judge)?;
        Ok(Self {
            project,
            progress,
            site,
            turn: Mutex::new(()),
            lookout: OnceLock::new(),
            confinement: OnceLock::new(),
        })
    }

    /// Makes the next measurement as on a new machine.
    pub fn wipe(&self) -> Result<()> {
        self.site.wipe()
    }

    /// What confined the jobs that have run here.
    pub fn confinement(&self) -> Option<String> {
        self.confinement.get().cloned()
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
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let (stage, _, blocks) = self.stage(subject, suites)?;
        match blocks.into_values().flatten().next() {
            Some((_, run)) => Ok(Err(run)),
            None => work(&stage).map(Ok),
        }
    }

    pub fn measure(&self, subject: &Subject, selection: &Selection) -> Result<Matrix> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let tasks = tasks(subject, selection);
        let mut matrix = Matrix::default();
        if tasks.is_empty() {
            return Ok(matrix);
        }
        let suites = tasks.iter().map(Task::suite).collect();
        let (stage, files, blocks) = self.stage(subject, &suites)?;
        let lookout = self.lookout.get_or_init(|| Lookout::new(self.project.repo.root(), &files));
        lookout.opened(&files);
        let jobs =
            subject.rules.config.limits.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        let results = self.in_parallel(&tasks, jobs, |task| task.run(&stage, &blocks))?;
        tasks.iter().zip(results).for_each(|(task, result)| task.record(result, &mut matrix));

        // An editor may have opened the file, so a task is blamed only if it opens the same one again.
        let suspects = lookout.opened(&files);
        for task in tasks.iter().filter(|_| !suspects.is_empty()) {
            let mut result = task.run(&stage, &blocks)?;
            if let Some(file) = lookout.opened(&files).intersection(&suspects).next() {
                result = SuiteRun::Unread(stray::strayed(file));
            }
            task.record(result, &mut matrix);
        }

        let traps = traps(subject, &files, &matrix);
        let results = self.in_parallel(&traps, jobs, |trap| trap.run(&stage, &blocks))?;
        let has_escape =
            results.iter().any(|result| !matches!(result, SuiteRun::Unread(run) if run.verdict == Verdict::Red));
        // A probe may set its trap by editing the tree, and spoil it for the others.
        let is_spoilt = traps.len() > 1 && (has_escape || self.site.is_edited()?);
        for (at, (trap, mut result)) in traps.iter().zip(results).enumerate() {
            if is_spoilt {
                if at == 0 || self.site.is_edited()? {
                    self.stage(subject, &suites)?;
                }
                result = trap.run(&stage, &blocks)?;
            }
            trap.record(result, &mut matrix);
        }
        Ok(matrix)
    }

    /// What today's probes of these claims make of the code in an earlier tree.
    pub fn measure_earlier(&self, today: &Subject, earlier: &TreeId, claims: &[&Claim]) -> Result<Matrix> {
        let probes = claims.iter().filter_map(|claim| today.rules.script_path(claim)).chain(today.rules.folders());
        let tree = self.project.repo.write(earlier, probes.map(|path| (path, Content::AsIn(today.tree.clone()))))?;
        self.measure(&Subject { tree, near: None, rules: today.rules.clone() }, &Selection::of(claims.iter().copied()))
    }

    fn stage<'a>(
        &'a self,
        subject: &'a Subject,
        suites: &BTreeSet<&'a str>,
    ) -> Result<(Stage<'a>, Vec<TreeFile>, Blocks<'a>)> {
        let rules = &subject.rules;
        let prepared = self.site.prepare(&subject.tree, rules, self.progress)?;
        let stage = Stage { site: &self.site, rules, sandbox: self.site.sandbox(rules, &[])? };
        self.confinement.get_or_init(|| stage.sandbox.describe().to_owned());
        let files = match prepared {
            Ok(files) => files,
            Err(run) => {
                return Ok((
                    stage,
                    Vec::new(),
                    suites.iter().map(|&suite| (suite, vec![(None, run.clone())])).collect(),
                ));
            }
        };
        let stale = |cause, output| Run { verdict: Verdict::Stale, ..Run::broken(cause, output) };
        let mut blocks = Blocks::new();
        for (name, suite) in rules.config.suites.iter().filter(|(name, _)| suites.contains(name.as_str())) {
            let mut rebuilt = None;
            if let Some(line) = &suite.rebuild {
                rebuilt = Some(self.now()?);
                let run = self.progress.batch("rebuilding", 1).during(name, || stage.command(line, suite))?;
                if let Some(cause) = run.cause {
                    blocks.insert(name, vec![(None, stale(format!("`rebuild` failed with {cause}"), run.output))]);
                    continue;
                }
            }
            for (rule, reads) in &suite.reads {
                if let Some(cause) =
                    fresh::staleness(reads, &self.project.repo, subject, self.site.root(), &files, rebuilt)?
                {
                    blocks.entry(name).or_default().push((Some(rule), stale(cause, String::new())));
                }
            }
        }
        Ok((stage, files, blocks))
    }

    /// The time by the file system's clock, which lags the system's. It is later than every file that exists.
    fn now(&self) -> Result<SystemTime> {
        let stamp = || anyhow::Ok(fs::metadata(self.site.scratch()?.path())?.modified()?);
        let first = stamp()?;
        loop {
            match stamp()? {
                now if now > first => return Ok(now),
                _ => thread::sleep(std::time::Duration::from_millis(1)),
            }
        }
    }

    fn in_parallel(
        &self,
        tasks: &[Task],
        jobs: usize,
        work: impl Fn(&Task) -> Result<SuiteRun> + Sync,
    ) -> Result<Vec<SuiteRun>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.progress.batch("measuring", tasks.len());
        let next = AtomicUsize::new(0);
        let worker = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let own = indices.map_while(|at| Some((at, tasks.get(at)?)));
            own.map(|(at, task)| Ok((at, batch.during(task.name(), || work(task))?))).collect::<Result<Vec<_>>>()
        };
        let mut results = thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.min(tasks.len())).map(|_| scope.spawn(worker)).collect();
            let joined = workers.into_iter().map(|worker| worker.join().map_err(|_| anyhow!("a worker panicked"))?);
            joined.collect::<Result<Vec<_>>>().map(|lists| lists.into_iter().flatten().collect::<Vec<_>>())
        })?;
        results.sort_by_key(|&(at, _)| at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// Whole suites come first, since they usually take longest.
fn tasks<'a>(subject: &'a Subject, selection: &Selection) -> Vec<Task<'a>> {
    let mut tasks = Vec::new();
    for (name, suite) in &subject.rules.config.suites {
        tasks.extend((suite.run.is_some() && selection.has_suite(name)).then_some(Task::Suite(name)));
        tasks
            .extend(suite.harness.iter().filter(|_| selection.has_harness(name)).map(|line| Task::Harness(name, line)));
    }
    let scripted = subject.rules.claims.values().filter(|claim| claim.script().is_some());
    tasks.extend(scripted.filter(|claim| selection.has_claim(&claim.id)).map(Task::Probe));
    tasks
}

/// A probe that is not GREEN would be RED on a trap for any reason, so its traps show nothing.
fn traps<'a>(subject: &'a Subject, files: &[TreeFile], matrix: &Matrix) -> Vec<Task<'a>> {
    let mut traps = Vec::new();
    for (id, _) in matrix.probes.iter().filter(|(_, probe)| probe.run.verdict == Verdict::Green) {
        let claim = &subject.rules.claims[id];
        let folder = subject.rules.beside_script(claim, "trap").unwrap_or_default() + "/";
        let inside = files[files.partition_point(|file| file.path < folder)..]
            .iter()
            .map_while(|file| file.path.strip_prefix(&folder));
        let names: BTreeSet<_> = inside.filter_map(|path| Some(path.split_once('/')?.0)).collect();
        traps.extend(names.into_iter().map(|name| Task::Trap(claim, name.to_owned())));
    }
    traps
}

impl<'a> Task<'a> {
    fn suite(&self) -> &'a str {
        match *self {
            Self::Suite(suite) | Self::Harness(suite, _) => suite,
            Self::Probe(claim) | Self::Trap(claim, _) => &claim.suite,
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Suite(name) | Self::Harness(_, name) => name,
            Self::Probe(claim) | Self::Trap(claim, _) => claim.id.as_str(),
        }
    }

    /// Only a suite's command has a report to be read.
    fn run(&self, stage: &Stage, blocks: &Blocks) -> Result<SuiteRun> {
        let reads = match self {
            Self::Probe(claim) | Self::Trap(claim, _) => claim.reads.as_deref(),
            _ => None,
        };
        let mut blocks = blocks.get(self.suite()).into_iter().flatten();
        if let Some((_, run)) = blocks.find(|(rule, _)| rule.is_none() || reads.is_none() || *rule == reads) {
            return Ok(SuiteRun::Unread(run.clone()));
        }
        let script =
            |claim, env: Variables| stage.script(claim, &stage.rules.script_path(claim).unwrap_or_default(), env);
        Ok(SuiteRun::Unread(match self {
            Self::Suite(name) => return stage.suite(name, Vec::new()),
            Self::Harness(suite, line) => stage.command(line, &stage.rules.config.suites[*suite])?,
            Self::Probe(claim) => script(claim, Vec::new())?,
            Self::Trap(claim, name) => {
                let fixture =
                    stage.site.root().join(stage.rules.beside_script(claim, "trap").unwrap_or_default()).join(name);
                script(claim, vec![("TRAP_FIXTURE".into(), fixture.into())])?
            }
        }))
    }

    fn record(&self, result: SuiteRun, matrix: &mut Matrix) {
        match (self, result) {
            (Self::Harness(suite, line), SuiteRun::Unread(run)) => {
                matrix.harnesses.entry((*suite).to_owned()).or_default().insert((*line).to_owned(), run);
            }
            (Self::Probe(claim), SuiteRun::Unread(run)) => {
                matrix.probes.insert(claim.id.clone(), ProbeRun { run, traps: BTreeMap::new() });
            }
            (Self::Trap(claim, name), SuiteRun::Unread(run)) => {
                matrix.probes.entry(claim.id.clone()).and_modify(|probe| drop(probe.traps.insert(name.clone(), run)));
            }
            (_, result) => drop(matrix.suites.insert(self.suite().to_owned(), result)),
        }
    }
}
