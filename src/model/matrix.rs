//! Every measurement of one tree, and the verdicts that follow from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use super::{
    check::Check,
    claim::{Claim, Probe},
    ids::ClaimId,
    reading::{Case, Finding, Outcome, Reading},
    text::{clip, count, last_lines, one_line, some_of},
    verdict::Verdict,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// Each suite that has a command of its own.
    pub suites: BTreeMap<String, SuiteRun>,
    pub probes: BTreeMap<ClaimId, ProbeRun>,
    /// By suite: each harness command, and whether it succeeded.
    pub harnesses: BTreeMap<String, BTreeMap<String, Run>>,
    /// Checks whose results come from the cache, from a shard, or from their `inputs` alone.
    #[serde(skip)]
    pub second_hand: BTreeSet<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuiteRun {
    Read(Measured),
    /// BROKEN or STALE.
    Unread(Run),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// Cases are sorted by id, and findings by rule and place, so that a claim finds its own quickly.
    reading: Reading,
    pub exited_ok: bool,
    /// The [`stem`]s of tests whose names differ from run to run.
    pub unstable: BTreeSet<String>,
}

/// One run of one command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub verdict: Verdict,
    /// Why there is no GREEN or RED.
    pub cause: Option<String>,
    pub output: String,
    /// It read the user's checkout, so it says nothing about the tree.
    #[serde(default)]
    pub strayed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeRun {
    pub run: Run,
    /// By name. Run only where they matter: for a probe that is GREEN, or a claim that is closed.
    pub traps: BTreeMap<String, Run>,
}

/// A claim's verdict on one tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    pub verdict: Verdict,
    /// Its failing and flaky tests, or its findings. One for any other claim that is not GREEN.
    pub remaining: usize,
    pub detail: String,
}

impl Run {
    pub fn broken(cause: impl Into<String>, output: impl Into<String>) -> Self {
        Self { verdict: Verdict::Broken, cause: Some(cause.into()), output: output.into(), strayed: false }
    }

    /// GREEN or RED.
    pub fn has_verdict(&self) -> bool {
        matches!(self.verdict, Verdict::Green | Verdict::Red)
    }

    pub fn detail(&self) -> String {
        let said = clip(&one_line(&last_lines(&self.output, 2)), 200);
        match &self.cause {
            Some(cause) if said.is_empty() => cause.clone(),
            Some(cause) => format!("{cause}: {said}"),
            None => said,
        }
    }
}

impl ProbeRun {
    pub fn mark_flaky(&mut self) {
        self.run = Run { verdict: Verdict::Flaky, ..Run::broken("its verdict changes between runs", "") };
        self.traps.clear();
    }

    /// Traps on which the probe was not RED.
    pub fn escaped_traps(&self) -> impl Iterator<Item = (&String, &Run)> {
        self.traps.iter().filter(|(_, run)| run.verdict != Verdict::Red)
    }

    /// It has shown that it can fail.
    pub fn is_trapped(&self) -> bool {
        !self.traps.is_empty() && self.escaped_traps().next().is_none()
    }
}

impl SuiteRun {
    pub fn measured(&self) -> Option<&Measured> {
        match self {
            Self::Read(measured) => Some(measured),
            Self::Unread(_) => None,
        }
    }
}

impl Measured {
    pub fn new(mut reading: Reading, exited_ok: bool) -> Self {
        match &mut reading {
            Reading::Tests(cases) => cases.sort_by(|a, b| (&a.id, a.outcome).cmp(&(&b.id, b.outcome))),
            Reading::Findings(found) => found.sort_by(|a, b| (&a.rule, &a.place).cmp(&(&b.rule, &b.place))),
        }
        Self { reading, exited_ok, unstable: BTreeSet::new() }
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    pub fn mark_flaky(&mut self, is_flaky: impl Fn(&str) -> bool) {
        if let Reading::Tests(cases) = &mut self.reading {
            cases.iter_mut().filter(|case| is_flaky(&case.id)).for_each(|case| case.outcome = Outcome::Flaky);
        }
    }

    /// The claim's own tests.
    pub fn cases_of(&self, claim: &Claim) -> Vec<&Case> {
        let Some(Probe::Tests(patterns)) = claim.live_probe() else { return Vec::new() };
        let cases = self.reading.cases();
        let mut found = BTreeSet::new();
        for pattern in patterns {
            let prefix = pattern.split('*').next().unwrap_or_default();
            let first = cases.partition_point(|case| case.id.as_str() < prefix);
            let pattern = TestPattern::new(pattern);
            let near = (first..cases.len()).take_while(|&at| cases[at].id.starts_with(prefix));
            found.extend(near.filter(|&at| pattern.matches(&cases[at].id)));
        }
        found.into_iter().map(|at| &cases[at]).collect()
    }

    /// The claim's own findings.
    pub fn findings_of(&self, claim: &Claim) -> Vec<&Finding> {
        let Some(Probe::Findings { rule, paths }) = claim.live_probe() else { return Vec::new() };
        let findings = self.reading.findings();
        let first = findings.partition_point(|finding| &finding.rule < rule);
        let of_rule = &findings[first..findings.partition_point(|finding| &finding.rule <= rule)];
        if paths.is_empty() {
            return of_rule.iter().collect();
        }
        // A rule with many findings has many claims, so each looks only where its own paths could be.
        let near = |start| {
            let first = of_rule.partition_point(|finding| finding.place.path.as_str() < start);
            (first..of_rule.len()).take_while(move |&at| of_rule[at].place.path.starts_with(start))
        };
        let near: BTreeSet<_> = paths.starts().flat_map(near).collect();
        near.into_iter().map(|at| &of_rule[at]).filter(|finding| paths.matches(&finding.place.path)).collect()
    }

    fn standing_of_tests(&self, claim: &Claim, patterns: &[String]) -> Standing {
        let cases = self.cases_of(claim);
        let with = |outcome| cases.iter().filter(move |case| case.outcome == outcome);
        let (failed, passed) = (with(Outcome::Failed).count(), with(Outcome::Passed).count());
        // Skipping or deleting the tests that opened a claim must not close it.
        let absent = || {
            let patterns: Vec<_> = patterns.iter().map(|pattern| TestPattern::new(pattern)).collect();
            let named = claim.evidence.iter().filter(|id| patterns.iter().any(|pattern| pattern.matches(id)));
            let absent = named.filter(|&id| with(Outcome::Passed).all(|case| &case.id != id));
            absent
                .filter(|id| claim.is_gap() && !id.ends_with(Case::LOAD_ERROR) && !self.unstable.contains(&stem(id)))
                .collect::<Vec<_>>()
        };
        let (verdict, detail) = if failed > 0 {
            (Verdict::Red, count(failed, "failing test"))
        } else if cases.is_empty() {
            (Verdict::Broken, "no test in the report matches the claim".to_owned())
        } else if let Some(case) = with(Outcome::Flaky).next() {
            (Verdict::Flaky, format!("{} changes its outcome between runs", case.id))
        } else if passed == 0 {
            (Verdict::Skip, "all of its tests are skipped".to_owned())
        } else {
            match absent() {
                absent if absent.is_empty() => (Verdict::Green, count(passed, "passing test")),
                absent => (
                    Verdict::Skip,
                    format!(
                        "failed before, and now does not run: {}. After a rename, run `gap-loop baseline`",
                        some_of(absent, 3)
                    ),
                ),
            }
        };
        Standing { verdict, remaining: failed + with(Outcome::Flaky).count(), detail }
    }
}

/// A NUL cannot occur in a report, so only `*` is special.
type TestPattern = WildMatchPattern<'*', '\0'>;

pub fn test_matches(pattern: &str, id: &str) -> bool {
    TestPattern::new(pattern).matches(id)
}

/// A test's id without what may differ between runs: its parameters, and words that hold digits.
pub fn stem(id: &str) -> String {
    let (class, name) = id.split_once("::").unwrap_or(("", id));
    let name = name.split(['[', '(']).next().unwrap_or_default();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    format!("{class}::{}", words.collect::<Vec<_>>().join(" "))
}

impl Matrix {
    pub fn measured(&self, suite: &str) -> Option<&Measured> {
        self.suites.get(suite)?.measured()
    }

    /// Nothing for a claim that is retired, or that this matrix did not measure.
    pub fn standing(&self, claim: &Claim) -> Option<Standing> {
        let of_run = |run: &Run| Standing {
            verdict: run.verdict,
            remaining: usize::from(run.verdict != Verdict::Green),
            detail: run.detail(),
        };
        Some(match (claim.live_probe()?, self.suites.get(&claim.suite)) {
            (Probe::Script(_), _) => of_run(&self.probes.get(&claim.id)?.run),
            (_, None) => return None,
            (_, Some(SuiteRun::Unread(run))) => of_run(run),
            (Probe::Tests(patterns), Some(SuiteRun::Read(measured))) => measured.standing_of_tests(claim, patterns),
            (Probe::Findings { .. }, Some(SuiteRun::Read(measured))) => {
                let remaining = measured.findings_of(claim).len();
                let verdict = if remaining == 0 { Verdict::Green } else { Verdict::Red };
                Standing { verdict, remaining, detail: count(remaining, "finding") }
            }
        })
    }

    pub fn verdict(&self, claim: &Claim) -> Option<Verdict> {
        self.standing(claim).map(|standing| standing.verdict)
    }

    /// Marks the tests and script probes that are known to be flaky.
    pub fn quarantine(&mut self, is_flaky: impl Fn(&str) -> bool) {
        for suite in self.suites.values_mut() {
            if let SuiteRun::Read(measured) = suite {
                measured.mark_flaky(&is_flaky);
            }
        }
        for (_, probe) in self.probes.iter_mut().filter(|(id, probe)| probe.run.has_verdict() && is_flaky(id.as_str()))
        {
            probe.mark_flaky();
        }
    }

    /// The ids of flaky tests and of claims whose script probe is flaky.
    pub fn flaky(&self) -> BTreeSet<String> {
        let cases = self.suites.values().filter_map(SuiteRun::measured).flat_map(|suite| suite.reading.cases());
        let tests = cases.filter(|case| case.outcome == Outcome::Flaky).map(|case| case.id.clone());
        let probes = self.probes.iter().filter(|(_, probe)| probe.run.verdict == Verdict::Flaky);
        tests.chain(probes.map(|(id, _)| id.to_string())).collect()
    }
}
