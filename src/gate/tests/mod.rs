//! The gate's comparisons on made-up matrices. Nothing here runs a process, so a mutant dies in milliseconds.

mod census;
mod claims;
mod findings;
mod guards;
mod loosened;
mod matrix;
mod proof;
mod summary;
mod weakness;

use std::sync::Arc;

use indexmap::IndexMap;

use super::compare::{Comparison, Tally};
use crate::{
    model::{
        change::{Change, FileChange, FileKind, Line, Version},
        claim::Claim,
        ids::{ClaimId, TreeId},
        matrix::{Matrix, Measured, ProbeRun, Run, SuiteRun},
        reading::{Case, Finding, Outcome, Place, Reading},
        verdict::Verdict::{self, *},
    },
    probe::{Known, Parts, Subject},
    store::{config::Config, ledger::Ledger, rules::Rules, source::Source},
};

const SUITES: &str = "suites: {tests: {run: t, report: junit}, lint: {run: l, report: sarif}, cli: {}}";

fn config(yaml: &str) -> Config {
    let suites = if yaml.contains("suites:") { "" } else { SUITES };
    Config::parse(&Source::decode("config.yaml", format!("version: 1\n{suites}\n{yaml}").as_bytes()).unwrap()).unwrap()
}

fn run(verdict: Verdict) -> Run {
    Run { verdict, cause: None, output: String::new(), strayed: false }
}

/// A measured tree, built up call by call.
#[derive(Clone)]
struct Side(Known);

/// With the suites `tests`, `lint` and `cli`, no claim, and nothing measured.
fn side() -> Side {
    configured("")
}

fn configured(yaml: &str) -> Side {
    let rules =
        Rules { config: config(yaml), claims: IndexMap::new(), ledgers: IndexMap::new(), prefix: String::new() };
    let subject = Subject { tree: TreeId::new("tree"), near: None, rules: Arc::new(rules) };
    Side(Known { subject, matrix: Matrix::default() })
}

impl Side {
    /// Adds a claim such as `A open, tests: a*` to the suite of its kind. It has a script unless it says otherwise.
    fn claim(mut self, entry: &str) -> Self {
        let (id, rest) = entry.split_once(' ').unwrap();
        let (suite, probe) = match () {
            _ if rest.contains("tests:") => ("tests", String::new()),
            _ if rest.contains("findings:") => ("lint", String::new()),
            _ if rest.contains("probe:") => ("cli", String::new()),
            _ => ("cli", format!(", probe: probes/{id}.sh")),
        };
        let rules = Arc::make_mut(&mut self.0.subject.rules);
        let text = format!("- {{id: {id}, title: Title, status: {rest}{probe}}}");
        let source = Source::decode(&format!("{}/gaps.yaml", rules.suite_dir(suite)), text.as_bytes());
        let ledger = Ledger::parse(source.unwrap(), false).unwrap();
        rules.claims.insert(ClaimId::new(id), ledger.entries[0].to_claim(suite).unwrap());
        rules.ledgers.insert(suite.to_owned(), ledger);
        self
    }

    /// Each word is a case: `+a` passes, `-a` fails, `~a` is skipped and `?a` is flaky. `_` stands for a space,
    /// and `!` for the name of a load error.
    fn tests(self, cases: &str) -> Self {
        let case = |word: &str| {
            let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::Skipped, Outcome::Flaky];
            let id = word[1..].replace('_', " ").replace('!', Case::LOAD_ERROR);
            Case { id, outcome: outcomes["+-~?".find(&word[..1]).unwrap()], place: None, message: word.to_owned() }
        };
        let reading = Reading::Tests(cases.split_whitespace().map(case).collect());
        self.suite("tests", SuiteRun::Read(Measured::new(reading, !cases.contains('-'))))
    }

    /// Each word is `rule:path:line:message`. The rule `SEC` is about security.
    fn findings(self, findings: &str) -> Self {
        let finding = |word: &str| {
            let mut parts = word.split(':');
            let [rule, path, line, message] = [(); 4].map(|()| parts.next().unwrap_or_default().to_owned());
            Finding { security: rule == "SEC", rule, place: Place { path, line: line.parse().ok() }, message }
        };
        let reading = Reading::Findings(findings.split_whitespace().map(finding).collect());
        self.suite("lint", SuiteRun::Read(Measured::new(reading, findings.is_empty())))
    }

    fn unread(self, suite: &str, verdict: Verdict) -> Self {
        self.suite(suite, SuiteRun::Unread(run(verdict)))
    }

    fn suite(mut self, name: &str, run: SuiteRun) -> Self {
        self.0.matrix.suites.insert(name.to_owned(), run);
        self
    }

    fn with_tests(mut self, edit: impl FnOnce(&mut Measured)) -> Self {
        let Some(SuiteRun::Read(measured)) = self.0.matrix.suites.get_mut("tests") else { panic!("no tests") };
        edit(measured);
        self
    }

    fn probe(mut self, id: &str, verdict: Verdict) -> Self {
        self.0.matrix.probes.insert(ClaimId::new(id), ProbeRun { run: run(verdict), traps: Default::default() });
        self
    }

    fn trap(mut self, id: &str, name: &str, verdict: Verdict) -> Self {
        self.0.matrix.probes.get_mut(id).unwrap().traps.insert(name.to_owned(), run(verdict));
        self
    }

    fn harness(mut self, verdict: Verdict) -> Self {
        self.0.matrix.harnesses.entry("cli".to_owned()).or_default().insert("make".to_owned(), run(verdict));
        self
    }

    /// The claim `A`.
    fn a(&self) -> &Claim {
        &self.0.rules().claims["A"]
    }
}

/// An empty side stands for a file that does not exist.
pub(super) fn file(path: &str, before: &str, after: &str) -> FileChange {
    let version = |text: &str| {
        let (id, bytes) = (text.to_owned(), text.len() as u64);
        (!text.is_empty()).then(|| Version { id, kind: FileKind::File, bytes, text: Some(text.to_owned()) })
    };
    let only_in = |one: &str, other: &str| {
        let lines = (1..).zip(one.lines()).filter(|(_, text)| !other.lines().any(|line| line == *text));
        lines.map(|(number, text)| Line { number, text: text.to_owned() }).collect()
    };
    let (added, removed) = (only_in(after, before), only_in(before, after));
    FileChange { path: path.to_owned(), before: version(before), after: version(after), added, removed }
}

fn changing(files: impl IntoIterator<Item = FileChange>) -> Change {
    Change { files: files.into_iter().collect(), renames: Vec::new() }
}

fn renaming(old: &str, new: &str) -> Change {
    Change { files: Vec::new(), renames: vec![(old.to_owned(), new.to_owned())] }
}

fn across(change: &Change, base: &Side, head: &Side) -> Tally {
    Comparison { base: Some(&base.0), head: &head.0, change, is_strict: false }.tally()
}

fn compare(base: &Side, head: &Side) -> Tally {
    across(&Change::default(), base, head)
}

fn strictly(base: &Side, head: &Side) -> Tally {
    Comparison { base: Some(&base.0), head: &head.0, change: &Change::default(), is_strict: true }.tally()
}

fn alone(head: &Side) -> Tally {
    Comparison { base: None, head: &head.0, change: &Change::default(), is_strict: false }.tally()
}

/// All that bears on the result, such as `fail test-regressed, doubt tests`. What would be run again to confirm
/// a loss is a `doubt`, and to confirm a gain a `hope`.
fn brief(tally: &Tally) -> String {
    let lists =
        [("fail", &tally.worse), ("hold", &tally.holds), ("inherit", &tally.inherited), ("blemish", &tally.blemishes)];
    let objections = lists.into_iter().flat_map(|(word, list)| list.iter().map(move |o| format!("{word} {}", o.rule)));
    let debts = tally.debts.iter().map(|debt| format!("owe {} {}", debt.dimension, debt.points));
    let parts = |word: &str, parts: &Parts| {
        let names = parts.suites.iter().chain(&parts.harnesses).map(String::as_str);
        names.chain(parts.claims.iter().map(ClaimId::as_str)).map(|name| format!("{word} {name}")).collect::<Vec<_>>()
    };
    let all = objections.chain(debts).chain(parts("doubt", &tally.losses)).chain(parts("hope", &tally.gains));
    all.collect::<Vec<_>>().join(", ")
}
