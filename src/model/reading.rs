//! What one report says: test cases, or findings.

use serde::{Deserialize, Serialize};

/// How a suite's command reports what it found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Test cases, as JUnit XML.
    Junit,
    /// Test cases, as `cargo test` prints them.
    Libtest,
    /// Test cases, as `go test -json` prints them.
    Go,
    /// Test cases, as `jest --json` writes them.
    Jest,
    /// Findings, as `eslint --format json` writes them.
    Eslint,
    /// Findings, as SARIF 2.1.
    Sarif,
    /// Findings, as cargo's JSON messages.
    Cargo,
    /// Findings, as `file:line:column: message` lines.
    Lines,
    /// No report: the exit status is the result.
    Exit,
}

impl Format {
    /// Whether it holds test cases, and not findings.
    pub fn has_tests(self) -> bool {
        matches!(self, Self::Junit | Self::Libtest | Self::Go | Self::Jest | Self::Exit)
    }

    /// Whether the command may print it in place of writing it.
    pub fn is_printed(self) -> bool {
        matches!(self, Self::Libtest | Self::Go | Self::Cargo | Self::Lines)
    }

    /// Whether it is text for people, which tools spread over both output streams.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::Libtest | Self::Lines)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reading {
    Tests(Vec<Case>),
    Findings(Vec<Finding>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// `classname::name`. Ids may repeat.
    pub id: String,
    pub outcome: Outcome,
    /// Where the test is, when the report says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// Why it failed or was skipped, cut to a few kilobytes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl Case {
    /// The name of a case that stands for a whole file or package that would not load.
    pub const LOAD_ERROR: &str = "(does not load)";

    pub fn is_load_error(&self) -> bool {
        self.id.ends_with(Self::LOAD_ERROR)
    }
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Skipped,
    /// Never in a report: reruns of one tree disagreed.
    Flaky,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    /// The path is empty for a finding about the project as a whole.
    pub place: Place,
    pub message: String,
    /// The tool tags the rule as one about security.
    #[serde(default)]
    pub security: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Place {
    /// From the repository's root, with forward slashes.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// The size of a reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub flaky: usize,
    pub findings: usize,
}

impl Counts {
    pub fn add(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Passed => self.passed += 1,
            Outcome::Skipped => self.skipped += 1,
            Outcome::Flaky => self.flaky += 1,
            Outcome::Failed => self.failed += 1,
        }
    }
}

impl Reading {
    pub fn cases(&self) -> &[Case] {
        match self {
            Self::Tests(cases) => cases,
            Self::Findings(_) => &[],
        }
    }

    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Tests(_) => &[],
            Self::Findings(findings) => findings,
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts { findings: self.findings().len(), ..Counts::default() };
        self.cases().iter().for_each(|case| counts.add(case.outcome));
        counts
    }
}
