//! What a verdict is kept under: all that it is known to rest on.

use std::{env, sync::LazyLock};

use anyhow::Result;

use super::stamp::Stamp;
use crate::{
    host::environment::{self, Variables},
    model::{check::Check, ids::Digest},
    probe::{
        room::Task,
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
    let terms = |check: &Check| {
        let content = scopes.get(check).map_or(subject.tree.as_str(), |scope| scope.content.as_str());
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
}

impl Machine {
    /// Nothing if `setup` fails. It runs first, since what it installs may differ from day to day.
    pub fn of(sitting: &Sitting) -> Result<Option<Self>> {
        let rules = &sitting.subject.rules;
        if rules.config.setup.is_some() && sitting.set_up()?.is_err() {
            return Ok(None);
        }
        let variables = environment::allowed(&env::vars_os().collect(), &rules.config.sandbox.env);
        let packages = sitting.bench.site.packages(&sitting.files, rules);
        let mut stamp = Stamp::new(usize::MAX);
        stamp.word(&*BUILD);
        stamp.machine(&variables);
        for (path, real) in &packages {
            stamp.word(path);
            stamp.all(real);
        }
        let has_npm = packages.iter().any(|(path, _)| path.ends_with("node_modules"));
        Ok(Some(Self { digest: stamp.digest(), variables, has_npm }))
    }
}

/// What the whole tree has beyond its own files, and a view lacks: all else that `setup` made, and the submodules.
pub fn furnishings(sitting: &Sitting) -> Digest {
    let (site, rules, mut stamp) = (&sitting.bench.site, &sitting.subject.rules, Stamp::new(usize::MAX));
    if rules.config.setup.is_some() {
        let packages = site.packages(&sitting.files, rules);
        let made = site.made(&sitting.files).into_iter().filter(|path| packages.iter().all(|(own, _)| own != path));
        for path in made {
            stamp.word(&path);
            stamp.all(&site.root().join(path));
        }
    }
    // One that is not initialised stays empty.
    let checkout = sitting.bench.project.repo.root();
    let modules = sitting.files.iter().filter(|file| file.is_submodule);
    modules.filter(|file| checkout.join(&file.path).join(".git").exists()).for_each(|file| stamp.word(&file.path));
    stamp.digest()
}
