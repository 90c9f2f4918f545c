//! What a verdict is kept under: all that it is known to rest on.

use std::{
    env,
    sync::{Arc, LazyLock},
};

use anyhow::Result;

use super::{stamp::is_noise, survey::Survey};
use crate::{
    host::environment::{self, Variables},
    model::{check::Check, ids::Digest},
    probe::{
        room::{Task, shared_rebuilds},
        sitting::{Scopes, Sitting},
    },
    store::config::Suite,
};

/// Tells builds of one version apart, and is the same for each copy of one build.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let size = env::current_exe().and_then(|program| program.metadata()).map_or(0, |found| found.len());
    format!("{} {size}", env!("CARGO_PKG_VERSION"))
});

/// For each check, its files and its rules. They are the same on any machine.
pub fn terms(sitting: &Sitting, checks: &[Check], scopes: &Scopes) -> Result<Vec<Digest>> {
    let (subject, config) = (sitting.subject, &sitting.subject.rules.config);
    let mut suites = std::collections::HashMap::new();
    for (name, suite) in &config.suites {
        // History decides whether a committed artifact is stale.
        let history = subject.near.as_ref().filter(|_| !suite.reads.is_empty());
        let settings =
            (&subject.rules.prefix, &config.setup, &config.sandbox, Suite { fix: None, ..suite.clone() }, history);
        suites.insert(name.as_str(), serde_json::to_string(&settings)?);
    }
    let whole = Digest::of(shared_rebuilds(config).chain([subject.tree.as_str()]));
    let terms = |check: &Check| {
        let content = scopes.get(check).map_or(&whole, |scope| &scope.content).as_str();
        let (name, tasks) = (check.to_string(), Task::all(check, &subject.rules));
        let mut words = vec![name.as_str(), content];
        for task in &tasks {
            words.extend([task.suite(), &suites[task.suite()]]);
            if let Task::Probe(claim) = task {
                words.extend([claim.script(), claim.reads.as_deref()].map(Option::unwrap_or_default));
            }
        }
        Digest::of(words)
    };
    Ok(checks.iter().map(terms).collect())
}

/// What is around the tree.
pub struct Machine {
    pub digest: Digest,
    pub variables: Variables,
    pub has_npm: bool,
    pub survey: Arc<Survey>,
}

impl Machine {
    /// With a `setup`, it must have run in the site.
    pub fn of(sitting: &Sitting) -> Self {
        let rules = &sitting.subject.rules;
        let variables = environment::allowed(&env::vars_os().collect(), &rules.config.sandbox.env);
        let (packages, survey) = (sitting.bench.site.packages(&sitting.files, rules), Survey::now(&sitting.bench.site));
        let installed = packages.iter().map(|(path, real)| format!("{path} {}", survey.installed(real)));
        let digest = Digest::of([BUILD.clone(), survey.tools(&variables).to_string()].into_iter().chain(installed));
        let has_npm = packages.iter().any(|(path, _)| path.ends_with("node_modules"));
        Self { digest, variables, has_npm, survey }
    }

    /// What the whole tree has beyond its own files, and a view lacks: all else that `setup` made, and the submodules.
    pub fn furnishings(&self, sitting: &Sitting) -> Digest {
        let (site, rules, mut words) = (&sitting.bench.site, &sitting.subject.rules, Vec::new());
        if rules.config.setup.is_some() {
            let packages = site.packages(&sitting.files, rules);
            let made = site.made(&sitting.files).into_iter().filter(|path| packages.iter().all(|(own, _)| own != path));
            // A `setup` may well download into a folder called `.cache`.
            let made = made.filter(|path| !is_noise(path.as_ref()) || site.root().join(path).is_dir());
            words.extend(made.map(|path| format!("{path} {}", self.survey.installed(&site.root().join(&path)))));
        }
        // One that is not initialised stays empty.
        let checkout = sitting.bench.project.repo.root();
        let modules = sitting.files.iter().filter(|file| file.is_submodule).map(|file| &file.path);
        words.extend(modules.filter(|path| checkout.join(path).join(".git").exists()).cloned());
        Digest::of(words)
    }
}
