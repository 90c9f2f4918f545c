//! The config and all ledgers of one tree: what a change is judged by.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;

use super::{
    config::{Config, Suite},
    ledger::Ledger,
    problem::{Invalid, Problem},
    project::HOME,
    source::{Files, Source, join},
};
use crate::model::{
    claim::{Claim, Probe},
    ids::ClaimId,
    reading::Format,
};

#[derive(Clone, Debug)]
pub struct Rules {
    pub config: Config,
    pub claims: IndexMap<ClaimId, Claim>,
    /// By suite.
    pub ledgers: IndexMap<String, Ledger>,
    /// The folder that holds `.gap-loop`, from the repository's root.
    pub prefix: String,
}

impl Rules {
    /// Nothing if there is no config.
    pub fn load(files: Files, prefix: &str) -> Result<Option<Self>> {
        let Some(source) = files.read_yaml(&format!("{}/config", under(prefix, HOME)))? else { return Ok(None) };
        Self::load_with(files, prefix, Config::parse(&source)?).map(Some)
    }

    /// The ledgers in `files` of the suites that `config` names.
    pub fn load_with(files: Files, prefix: &str, config: Config) -> Result<Self> {
        let mut rules = Self { config, claims: IndexMap::new(), ledgers: IndexMap::new(), prefix: prefix.to_owned() };
        let mut problems = Vec::new();
        for name in rules.config.suites.keys() {
            match rules.ledger(files, name, "gaps")? {
                Ok(ledger) => drop(rules.ledgers.insert(name.clone(), ledger)),
                Err(problem) => problems.push(problem),
            }
        }
        for (name, ledger) in &rules.ledgers {
            for at in 0..ledger.entries.len() {
                match rules.admit(name, ledger, at) {
                    Ok(claim) => drop(rules.claims.insert(claim.id.clone(), claim)),
                    // Locating a problem reads the whole ledger, and nobody reads more than these.
                    Err(_) if problems.len() >= 100 => break,
                    Err(problem) => problems.push(problem),
                }
            }
        }
        Invalid::unless_empty(problems)?;
        rules.drop_dangling_recurve_links();
        Invalid::unless_empty(rules.broken_links().into_iter().collect())?;
        Ok(rules)
    }

    fn ledger(&self, files: Files, suite: &str, name: &str) -> Result<Result<Ledger, Problem>> {
        let stem = format!("{}/{name}", self.suite_dir(suite));
        let source = files.read_yaml(&stem)?.unwrap_or_else(|| Source::empty(format!("{stem}.yaml")));
        Ok(Ledger::parse(source, self.config.suites[suite].recurve.is_some()))
    }

    /// recurve passes over a link to a claim that does not exist.
    fn drop_dangling_recurve_links(&mut self) {
        let known: std::collections::HashSet<_> = self.claims.keys().cloned().collect();
        for claim in self.claims.values_mut().filter(|claim| self.config.suites[&claim.suite].recurve.is_some()) {
            claim.depends_on.retain(|id| known.contains(id));
            claim.covers_claim.retain(|id| known.contains(id));
        }
    }

    pub fn without_suites(&self) -> Self {
        let config = Config { suites: IndexMap::new(), ..self.config.clone() };
        Self { config, claims: IndexMap::new(), ledgers: IndexMap::new(), prefix: self.prefix.clone() }
    }

    /// The claim that an entry of a suite's ledger makes, if it fits with these rules.
    pub fn admit(&self, suite: &str, ledger: &Ledger, at: usize) -> Result<Claim, Problem> {
        let mut claim = ledger.entries[at]
            .to_claim(suite)
            .map_err(|(key, message, help)| ledger.problem(at, key, message).help(help))?;
        let settings = &self.config.suites[suite];
        if let Some(recurve) = &settings.recurve {
            // There, a rule of any name may check nothing.
            let reads = claim.reads.take().or_else(|| recurve.default_reads.clone());
            claim.reads = reads.filter(|name| settings.reads.contains_key(name)).or(Some("none".to_owned()));
        }
        let fault = |key, message: String| ledger.problem(at, key, format!("claim {}: {message}", claim.id));
        if let Some(other) = self.claims.get(&claim.id) {
            return Err(
                fault("id", format!("suite {} has this id already", other.suite)).help("give each claim its own id")
            );
        }
        let has_tests = settings.report.is_some_and(Format::has_tests);
        match claim.live_probe() {
            Some(Probe::Tests(_)) if !has_tests => {
                return Err(fault("tests", format!("suite {suite} reports no tests"))
                    .help("give the suite a `run` with `report: junit`"));
            }
            Some(Probe::Findings { .. }) if has_tests || settings.report.is_none() => {
                return Err(fault("findings", format!("suite {suite} reports no findings"))
                    .help("give the suite a `run` with `report: sarif`"));
            }
            Some(Probe::Script(path)) if join(&self.suite_dir(suite), path).is_none() => {
                return Err(fault("probe", "its probe is outside the repository".into())
                    .help("give the path from the suite's folder"));
            }
            _ => {}
        }
        match claim.reads.as_deref().filter(|&name| name != "none" && !settings.reads.contains_key(name)) {
            Some(name) => {
                let known = settings.reads.keys().map(String::as_str).chain(["none"]);
                Err(fault("reads", format!("suite {suite} reads no artifact `{name}`")).suggest(name, known))
            }
            None => Ok(claim),
        }
    }

    /// A dependency on an unknown claim, or a circle of them, would leave a gap waiting for ever.
    fn broken_links(&self) -> Option<Problem> {
        for claim in self.claims.values() {
            for (key, ids) in [("depends_on", &claim.depends_on), ("covers_claim", &claim.covers_claim)] {
                if let Some(id) = ids.iter().find(|&id| !self.claims.contains_key(id)) {
                    let problem = self.problem(claim, key, format!("claim {}: there is no claim {id}", claim.id));
                    return Some(problem.suggest(id.as_str(), self.claims.keys().map(ClaimId::as_str)));
                }
            }
        }
        let needs = self.prerequisites();
        let mut finished: HashMap<&ClaimId, bool> = HashMap::new();
        let mut stack: Vec<_> = self.claims.keys().filter(|id| needs.contains_key(id)).map(|id| (id, false)).collect();
        while let Some((id, is_leaving)) = stack.pop() {
            match finished.get(id) {
                _ if is_leaving => drop(finished.insert(id, true)),
                Some(true) => {}
                Some(false) => {
                    let problem = self.problem(&self.claims[id], "depends_on", format!("claim {id} waits for itself"));
                    return Some(problem.help("break the circle of `depends_on` and `covers_claim`"));
                }
                None => {
                    finished.insert(id, false);
                    stack.push((id, true));
                    stack.extend(needs.get(id).into_iter().flatten().map(|&id| (id, false)));
                }
            }
        }
        None
    }

    /// What each claim waits for: those that it depends on, and its parts.
    pub fn prerequisites(&self) -> HashMap<&ClaimId, Vec<&ClaimId>> {
        let mut needs: HashMap<_, Vec<_>> = HashMap::new();
        for claim in self.claims.values() {
            claim.depends_on.iter().for_each(|id| needs.entry(&claim.id).or_default().push(id));
            claim.covers_claim.iter().for_each(|parent| needs.entry(parent).or_default().push(&claim.id));
        }
        needs
    }

    /// A problem at a key of a claim's entry.
    pub fn problem(&self, claim: &Claim, key: &str, message: String) -> Problem {
        let ledger = &self.ledgers[&claim.suite];
        let at = ledger.entries.iter().position(|entry| entry.id == claim.id.as_str());
        ledger.problem(at.unwrap_or_default(), key, message)
    }

    /// The claim that a person named.
    pub fn find(&self, id: &str) -> Result<&Claim, Problem> {
        self.claims.get(id).ok_or_else(|| {
            Problem::new(format!("there is no claim {id}")).suggest(id, self.claims.keys().map(ClaimId::as_str))
        })
    }

    pub fn suite_of(&self, claim: &Claim) -> &Suite {
        &self.config.suites[&claim.suite]
    }

    /// `.gap-loop`, from the repository's root, as are all paths below.
    pub fn home(&self) -> String {
        under(&self.prefix, HOME)
    }

    pub fn suite_dir(&self, suite: &str) -> String {
        match self.config.suites.get(suite).and_then(|suite| suite.dir.as_ref()) {
            Some(dir) => under(&self.prefix, dir),
            None => format!("{}/claims/{suite}", self.home()),
        }
    }

    /// The folders that hold the rules: `.gap-loop`, and those of suites that live elsewhere.
    pub fn folders(&self) -> Vec<String> {
        let home = self.home();
        let elsewhere = self.config.suites.values().filter_map(|suite| Some(under(&self.prefix, suite.dir.as_ref()?)));
        elsewhere.filter(|dir| !dir.starts_with(&format!("{home}/"))).chain([self.home()]).collect()
    }

    /// A path in one of those folders, as it would be from `.gap-loop` if all were there.
    pub fn inside(&self, path: &str) -> Option<String> {
        let below = |folder: String| Some(path.strip_prefix(&folder)?.strip_prefix('/')?.to_owned());
        let mut elsewhere = self.config.suites.iter().filter(|(_, suite)| suite.dir.is_some());
        let of_suite = elsewhere.find_map(|(name, _)| Some(format!("claims/{name}/{}", below(self.suite_dir(name))?)));
        of_suite.or_else(|| below(self.home()))
    }

    pub fn prose_path(&self, suite: &str) -> String {
        format!("{}/GAPS.md", self.suite_dir(suite))
    }

    /// The ledgers and their prose: the files that gap-loop itself writes.
    pub fn book_paths(&self) -> Vec<String> {
        self.ledgers.iter().flat_map(|(suite, ledger)| [ledger.source.path.clone(), self.prose_path(suite)]).collect()
    }

    pub fn workdir(&self, suite: &Suite) -> String {
        join(&self.prefix, suite.workdir.as_deref().unwrap_or_default()).unwrap_or_default()
    }

    pub fn script_path(&self, claim: &Claim) -> Option<String> {
        join(&self.suite_dir(&claim.suite), claim.script()?)
    }

    /// A file or folder beside the claim's script: `probes/x.sh` and `trap` give `probes/x.trap`.
    pub fn beside_script(&self, claim: &Claim, extension: &str) -> Option<String> {
        let script = std::path::PathBuf::from(self.script_path(claim)?);
        Some(script.with_extension(extension).to_string_lossy().into_owned())
    }

    /// A path as the config's patterns see it: from the folder that holds `.gap-loop`, if it is in there.
    pub fn local<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.prefix).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
    }

    /// Whether a machine's change to this path waits for a person.
    pub fn is_hard_path(&self, path: &str) -> bool {
        self.config.hard_paths.matches(self.local(path)) || path.to_lowercase().starts_with(".github/")
    }

    /// The suite's drafts.
    pub fn drafts(&self, files: Files, suite: &str) -> Result<Ledger> {
        Ok(self.ledger(files, suite, "gaps.draft")??)
    }
}

fn under(prefix: &str, path: &str) -> String {
    join(prefix, path).unwrap_or_default()
}
