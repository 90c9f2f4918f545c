//! A check: the smallest part of a matrix that can be measured, kept or sent by itself.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use super::{
    ids::ClaimId,
    matrix::{Matrix, Measured, Run, SuiteRun, stem},
    reading::Outcome,
    verdict::Verdict,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    /// A suite's own command.
    Suite(String),
    /// All of a suite's harness commands.
    Harness(String),
    /// A claim's script, with its traps.
    Probe(ClaimId),
}

/// A check for which a short cut has given a wrong verdict.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Distrust {
    pub check: Check,
    /// The `inputs` that proved too few. Nothing if the fault was the cache's.
    pub inputs: Option<Vec<String>>,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Suite(name) => write!(f, "suite {name}"),
            Self::Harness(suite) => write!(f, "the harness of suite {suite}"),
            Self::Probe(id) => write!(f, "claim {id}"),
        }
    }
}

impl Matrix {
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        (self.suites.keys().cloned().map(Check::Suite))
            .chain(self.harnesses.keys().cloned().map(Check::Harness))
            .chain(self.probes.keys().cloned().map(Check::Probe))
    }

    /// Moves one check's results into a matrix of their own.
    pub fn take(&mut self, check: &Check) -> Self {
        let mut part = Self::default();
        match check {
            Check::Suite(name) => part.suites.extend(self.suites.remove_entry(name)),
            Check::Harness(suite) => part.harnesses.extend(self.harnesses.remove_entry(suite)),
            Check::Probe(id) => part.probes.extend(self.probes.remove_entry(id)),
        }
        self.second_hand.remove(check);
        part
    }

    /// Adds the other's results, each in place of any for the same check.
    pub fn extend(&mut self, other: Self) {
        other.checks().for_each(|check| _ = self.second_hand.remove(&check));
        self.suites.extend(other.suites);
        self.harnesses.extend(other.harnesses);
        self.probes.extend(other.probes);
        self.second_hand.extend(other.second_hand);
    }

    /// Whether every result is one that the same files should give again. A time-out, a crash or a
    /// missing oracle says more about the moment, and a failed harness may be any of those.
    pub fn is_repeatable(&self) -> bool {
        self.suites.values().all(|run| run.measured().is_some())
            && self.harnesses.values().flat_map(BTreeMap::values).all(|run| run.verdict == Verdict::Green)
            && self.probes.values().all(|probe| probe.traps.values().chain([&probe.run]).all(Run::has_verdict))
    }

    /// The first difference in what two matrices say of a check, as this one's word and the other's.
    /// What either knows to be flaky is no difference, and neither is a check that either lacks.
    pub fn difference(&self, other: &Self, check: &Check) -> Option<(String, String)> {
        let verdicts = |one: &Run, other: &Run| {
            let differ = one.verdict != other.verdict && ![one.verdict, other.verdict].contains(&Verdict::Flaky);
            differ.then(|| (one.verdict.to_string(), other.verdict.to_string()))
        };
        let by_name = |one: &BTreeMap<String, Run>, other: &BTreeMap<String, Run>| {
            one.iter().find_map(|(name, run)| {
                verdicts(run, other.get(name)?).map(|(one, other)| (format!("{one} for `{name}`"), other))
            })
        };
        match check {
            Check::Probe(id) => {
                let (one, other) = (self.probes.get(id)?, other.probes.get(id)?);
                verdicts(&one.run, &other.run).or_else(|| by_name(&one.traps, &other.traps))
            }
            Check::Harness(suite) => by_name(self.harnesses.get(suite)?, other.harnesses.get(suite)?),
            Check::Suite(name) => match (self.suites.get(name)?, other.suites.get(name)?) {
                (SuiteRun::Read(one), SuiteRun::Read(other)) => difference(one, other),
                (SuiteRun::Unread(one), SuiteRun::Unread(other)) => verdicts(one, other),
                (SuiteRun::Unread(run), _) => Some((run.verdict.to_string(), "a report".into())),
                (_, SuiteRun::Unread(run)) => Some(("a report".into(), run.verdict.to_string())),
            },
        }
    }
}

/// Tests are counted by stem, since their full names may differ from run to run.
fn difference(one: &Measured, other: &Measured) -> Option<(String, String)> {
    let mut counts: BTreeMap<(String, &str), [usize; 2]> = BTreeMap::new();
    let mut flaky = Vec::new();
    for (side, run) in [one, other].into_iter().enumerate() {
        for case in run.reading().cases() {
            let outcome = match case.outcome {
                Outcome::Passed => "passing",
                Outcome::Skipped => "skipped",
                Outcome::Failed => "failing",
                Outcome::Flaky => {
                    flaky.push(stem(&case.id));
                    continue;
                }
            };
            counts.entry((stem(&case.id), outcome)).or_default()[side] += 1;
        }
        for finding in run.reading().findings() {
            counts.entry((finding.place.path.clone(), &finding.rule)).or_default()[side] += 1;
        }
    }
    let ((place, what), [ours, theirs]) =
        counts.into_iter().find(|((name, _), [ours, theirs])| ours != theirs && !flaky.contains(name))?;
    Some((format!("{ours} {what} in {place}"), theirs.to_string()))
}
