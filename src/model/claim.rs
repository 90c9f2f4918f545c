//! A claim: a falsifiable statement with a probe.

use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::ClaimId;

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub id: ClaimId,
    pub suite: String,
    pub title: String,
    pub status: Status,
    pub severity: Severity,
    pub class: Option<Class>,
    /// Only a claim that is no longer measured may lack one.
    pub probe: Option<Probe>,
    /// All that a script probe is shown. Empty means the whole tree.
    pub inputs: Globs,
    pub depends_on: Vec<ClaimId>,
    /// Claims that this one is a part of.
    pub covers_claim: Vec<ClaimId>,
    /// Anchors of the sections of GAPS.md that describe it.
    pub covers: Vec<String>,
    /// Free text. Entries that name the claim's own tests must pass before it closes.
    pub evidence: Vec<String>,
    pub observed: Option<String>,
    pub smallest_fix: Option<String>,
    pub trap_waiver: Option<String>,
    pub oracle_waiver: Option<String>,
    /// A slower, stricter script that `drill --diff` compares the probe with.
    pub reference: Option<String>,
    /// The freshness rule for the artifact that the probe reads.
    pub reads: Option<String>,
}

impl Claim {
    pub fn is_gap(&self) -> bool {
        self.status == Status::Open
    }

    /// The probe, while the claim's verdict still matters.
    pub fn live_probe(&self) -> Option<&Probe> {
        self.probe.as_ref().filter(|_| self.status != Status::Retired)
    }

    /// The script's path from the suite's folder.
    pub fn script(&self) -> Option<&str> {
        match self.live_probe()? {
            Probe::Script(path) => Some(path),
            _ => None,
        }
    }

    /// Whether the ledger says that a failure of this claim is already known.
    pub fn expects_red(&self) -> bool {
        matches!(self.status, Status::Open | Status::Deferred | Status::Accepted)
    }

    pub fn was_observed_red(&self) -> bool {
        self.observed.as_deref().is_some_and(|text| text.starts_with("RED"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Script(String),
    /// Patterns over `classname::name`, where only `*` is special: test names are full of brackets.
    Tests(Vec<String>),
    Findings {
        rule: String,
        paths: Globs,
    },
}

impl Probe {
    /// Its kind and all of its settings, for hashing.
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Script(path) => vec!["probe".to_owned(), path.clone()],
            Self::Tests(patterns) => [&["tests".to_owned()], &patterns[..]].concat(),
            Self::Findings { rule, paths } => [&["findings".to_owned(), rule.clone()], paths.patterns()].concat(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Closed,
    Deferred,
    Accepted,
    Retired,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Closed => "closed",
            Self::Deferred => "deferred",
            Self::Accepted => "accepted",
            Self::Retired => "retired",
        })
    }
}

/// Ordered from most valuable to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Headline,
    #[default]
    Feature,
    Friction,
    Cosmetic,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Headline => "headline",
            Self::Feature => "feature",
            Self::Friction => "friction",
            Self::Cosmetic => "cosmetic",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    BrokenRoute,
    WireMismatch,
    MissingSurface,
    Staging,
    Friction,
    /// Its fix always waits for a person.
    SecurityTradeoff,
}

/// Patterns over paths. A pattern that names a folder also covers all that is in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    /// The patterns that name one file or folder, in order. Most do, and compiling thousands of them is slow.
    plain: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new<T: AsRef<str>>(patterns: impl IntoIterator<Item = T>) -> Result<Self, globset::Error> {
        let patterns: Vec<_> = patterns.into_iter().map(|p| p.as_ref().to_owned()).collect();
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let (mut set, mut plain) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns.iter().map(|pattern| bare(pattern)) {
            let name = pattern.strip_suffix("**").filter(|folder| folder.ends_with('/')).unwrap_or(pattern);
            if !name.contains(SPECIAL) {
                plain.push(name.to_owned());
                continue;
            }
            for form in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(form).literal_separator(true).build()?);
            }
        }
        plain.sort_unstable();
        Ok(Self { patterns, plain, set: set.build()? })
    }

    /// Patterns that match these very paths.
    pub fn literal<T: AsRef<str>>(paths: impl IntoIterator<Item = T>) -> Result<Self, globset::Error> {
        Self::new(paths.into_iter().map(|path| globset::escape(path.as_ref()).replace('\\', "\\\\")))
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        let mut names = path.match_indices('/').flat_map(|(at, _)| [&path[..at], &path[..=at]]).chain([path]);
        (!self.plain.is_empty() && names.any(|name| self.plain.binary_search_by(|own| own.as_str().cmp(name)).is_ok()))
            || (!self.set.is_empty() && self.set.is_match(path))
    }

    /// For each pattern, how every path that it matches starts.
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().filter_map(|pattern| bare(pattern).split(SPECIAL).next())
    }
}

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

fn bare(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_matches('/')
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        Self::new(patterns)
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn plain_patterns_match_as_compiled_ones_do(
            patterns in prop::collection::vec(r"[ab]{1,2}(/[ab]){0,2}(/\*\*)?", 1..4),
            path in "[ab]{1,2}(/[ab]){0,3}",
        ) {
            let compiled = Globs::new(patterns.iter().map(|pattern| pattern.replace('a', "[a]").replace('b', "[b]"))).unwrap();
            let plain = Globs::new(&patterns).unwrap();
            prop_assert_eq!(plain.matches(&path), compiled.matches(&path));
            prop_assert!(!plain.matches(&path) || plain.starts().any(|start| path.starts_with(start)));
        }
    }
}
