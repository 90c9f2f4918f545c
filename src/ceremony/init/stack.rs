//! What a recogniser finds.

use serde::Serialize;

use crate::model::reading::Format;

/// One language's part of a project.
#[derive(Serialize)]
pub struct Stack {
    pub setup: Option<String>,
    pub suites: Vec<Suite>,
    pub toolchain: Toolchain,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    pub name: String,
    /// Empty for a command that the user gave.
    pub tool: &'static str,
    pub run: String,
    pub report: Format,
    pub report_files: Option<&'static str>,
    pub failing_codes: Vec<i32>,
    pub rebuild: Option<String>,
    pub fix: Option<String>,
    /// The comment above its command.
    pub note: Option<&'static str>,
}

impl Suite {
    pub fn new(name: &str, tool: &'static str, report: Format, run: impl Into<String>) -> Self {
        let (name, run, failing_codes) = (name.to_owned(), run.into(), Vec::new());
        Self { name, tool, run, report, report_files: None, failing_codes, rebuild: None, fix: None, note: None }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn note(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }
}

/// What a runner must install. `templates/steps.yml` has the steps. Files are from the repository's root.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Toolchain {
    Python { version: String, version_file: Option<String>, installer: Option<&'static str>, image_serves: bool },
    Node { version_file: Option<String>, installer: Option<&'static str> },
    Rust { nextest: bool },
    Go { version_file: String },
    Java { version: u32 },
}
