//! A room: a folder that is set up and rebuilt, in which tasks run side by side.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;

use super::{
    Bench, Subject, fresh,
    site::Site,
    task::{Stage, Variables},
    view::View,
};
use crate::{
    host::git::TreeFile,
    model::{
        check::Check,
        claim::Claim,
        matrix::{Matrix, ProbeRun, Run, SuiteRun},
        verdict::Verdict,
    },
    store::{
        config::{Config, Suite},
        rules::Rules,
    },
};

pub struct Room<'a> {
    pub stage: Stage<'a>,
    /// Why a suite's command and probes cannot run: by suite, then by the artifact at fault, if it is one.
    blocks: BTreeMap<&'a str, Vec<(Option<&'a str>, Run)>>,
    _view: Option<View>,
}

#[derive(Clone)]
pub enum Task<'a> {
    Suite(&'a str),
    Harness(&'a str, &'a str),
    Probe(&'a Claim),
    Trap(&'a Claim, String),
}

impl<'a> Room<'a> {
    /// One in which nothing can run, because `setup` failed.
    pub fn blocked(stage: Stage<'a>, suites: &BTreeSet<&'a str>, why: &Run) -> Self {
        Self { stage, blocks: suites.iter().map(|&suite| (suite, vec![(None, why.clone())])).collect(), _view: None }
    }

    /// Runs the `rebuild` of these suites and, in a whole tree, the shared ones. Looks at the artifacts that they read.
    pub fn rebuilt(
        bench: &Bench,
        subject: &Subject,
        files: &[TreeFile],
        stage: Stage<'a>,
        suites: &BTreeSet<&'a str>,
        view: Option<View>,
    ) -> Result<Self> {
        let stale = |cause, output| Run { verdict: Verdict::Stale, ..Run::broken(cause, output) };
        let (mut blocks, rules) = (BTreeMap::new(), stage.rules);
        for (name, suite) in &rules.config.suites {
            let rebuild = |line| bench.progress.batch("rebuilding", 1).during(name, || stage.command(line, suite));
            if !suites.contains(name.as_str()) {
                shared_rebuild(suite).filter(|_| view.is_none()).map(rebuild).transpose()?;
                continue;
            }
            let mut rebuilt = None;
            if let Some(line) = &suite.rebuild {
                rebuilt = Some(now(stage.site)?);
                let run = rebuild(line)?;
                if let Some(cause) = run.cause {
                    let run = stale(format!("`rebuild` failed with {cause}"), run.output);
                    blocks.insert(name.as_str(), vec![(None, run)]);
                    continue;
                }
            }
            for (rule, reads) in &suite.reads {
                if let Some(cause) = fresh::staleness(reads, &bench.project.repo, subject, &stage.root, files, rebuilt)?
                {
                    blocks.entry(name).or_default().push((Some(rule.as_str()), stale(cause, String::new())));
                }
            }
        }
        Ok(Self { stage, blocks, _view: view })
    }

    /// Why something cannot run here, if anything cannot.
    pub fn block(&self) -> Option<&Run> {
        self.blocks.values().flatten().map(|(_, run)| run).next()
    }

    /// Only a suite's command has a report to be read.
    pub fn run(&self, task: &Task) -> Result<SuiteRun> {
        let stage = &self.stage;
        let reads = match task {
            Task::Probe(claim) | Task::Trap(claim, _) => claim.reads.as_deref(),
            _ => None,
        };
        let mut blocks = self.blocks.get(task.suite()).into_iter().flatten();
        if let Some((_, run)) = blocks.find(|(rule, _)| rule.is_none() || reads.is_none() || *rule == reads) {
            return Ok(SuiteRun::Unread(run.clone()));
        }
        let script =
            |claim, env: Variables| stage.script(claim, &stage.rules.script_path(claim).unwrap_or_default(), env);
        Ok(SuiteRun::Unread(match task {
            Task::Suite(name) => return stage.suite(name, Vec::new()),
            Task::Harness(suite, line) => stage.command(line, &stage.rules.config.suites[*suite])?,
            Task::Probe(claim) => script(claim, Vec::new())?,
            Task::Trap(claim, name) => {
                let fixture = stage.root.join(stage.rules.beside_script(claim, "trap").unwrap_or_default()).join(name);
                script(claim, vec![("TRAP_FIXTURE".into(), fixture.into())])?
            }
        }))
    }
}

/// Any check on the whole tree may use what this builds, so it runs whichever of them a shard or the cache has left.
/// A suite with `inputs` builds only for itself.
fn shared_rebuild(suite: &Suite) -> Option<&str> {
    suite.rebuild.as_deref().filter(|_| suite.inputs.is_empty())
}

pub fn shared_rebuilds(config: &Config) -> impl Iterator<Item = &str> {
    config.suites.values().filter_map(shared_rebuild)
}

/// The time by the file system's clock, which lags the system's. It is later than every file that exists.
fn now(site: &Site) -> Result<SystemTime> {
    let stamp = || anyhow::Ok(fs::metadata(site.scratch()?.path())?.modified()?);
    let first = stamp()?;
    loop {
        match stamp()? {
            now if now > first => return Ok(now),
            _ => thread::sleep(Duration::from_millis(1)),
        }
    }
}

impl<'a> Task<'a> {
    /// What a check starts with.
    pub fn all(check: &Check, rules: &'a Rules) -> Vec<Self> {
        match check {
            Check::Probe(id) => rules.claims.get(id).map(Self::Probe).into_iter().collect(),
            Check::Suite(name) | Check::Harness(name) => match (check, rules.config.suites.get_key_value(name)) {
                (_, None) => Vec::new(),
                (Check::Suite(_), Some((name, _))) => vec![Self::Suite(name)],
                (_, Some((name, suite))) => suite.harness.iter().map(|line| Self::Harness(name, line)).collect(),
            },
        }
    }

    /// A probe that is not GREEN would be RED on a trap for any reason, so its traps show nothing.
    pub fn traps(&self, result: &SuiteRun, rules: &Rules, files: &[TreeFile]) -> Vec<Self> {
        let (Self::Probe(claim), SuiteRun::Unread(Run { verdict: Verdict::Green, .. })) = (self, result) else {
            return Vec::new();
        };
        let folder = rules.beside_script(claim, "trap").unwrap_or_default() + "/";
        let inside = files[super::scope::starting_with(files, &folder)].iter().map(|file| &file.path[folder.len()..]);
        let names: BTreeSet<_> = inside.filter_map(|path| Some(path.split_once('/')?.0)).collect();
        names.into_iter().map(|name| Self::Trap(claim, name.to_owned())).collect()
    }

    pub fn check(&self) -> Check {
        match *self {
            Self::Suite(name) => Check::Suite(name.to_owned()),
            Self::Harness(suite, _) => Check::Harness(suite.to_owned()),
            Self::Probe(claim) | Self::Trap(claim, _) => Check::Probe(claim.id.clone()),
        }
    }

    pub fn suite(&self) -> &'a str {
        match *self {
            Self::Suite(suite) | Self::Harness(suite, _) => suite,
            Self::Probe(claim) | Self::Trap(claim, _) => &claim.suite,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Suite(name) | Self::Harness(_, name) => name,
            Self::Probe(claim) | Self::Trap(claim, _) => claim.id.as_str(),
        }
    }

    /// A trap is recorded only beside a probe that is GREEN.
    pub fn record(&self, result: SuiteRun, matrix: &mut Matrix) {
        match (self, result) {
            (Self::Harness(suite, line), SuiteRun::Unread(run)) => {
                matrix.harnesses.entry((*suite).to_owned()).or_default().insert((*line).to_owned(), run);
            }
            (Self::Probe(claim), SuiteRun::Unread(run)) => {
                matrix.probes.insert(claim.id.clone(), ProbeRun { run, traps: BTreeMap::new() });
            }
            (Self::Trap(claim, name), SuiteRun::Unread(run)) => {
                if let Some(probe) =
                    matrix.probes.get_mut(&claim.id).filter(|probe| probe.run.verdict == Verdict::Green)
                {
                    probe.traps.insert(name.clone(), run);
                }
            }
            (_, result) => drop(matrix.suites.insert(self.suite().to_owned(), result)),
        }
    }
}
