//! The report of `jest --json`.

use std::io::BufRead;

use serde::Deserialize;

use super::{NO_CASES, Origin, json, push};
use crate::model::reading::{Case, Outcome};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    test_results: Vec<File>,
    #[serde(default)]
    was_interrupted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    full_name: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Case>, String> {
    let run: Run = json(text, "`jest --json`")?;
    if run.was_interrupted {
        return Err("jest was interrupted".into());
    }
    let mut cases = Vec::new();
    for file in run.test_results {
        let place = origin.place(&file.name, None);
        let mut add = |name: &str, outcome, message: &str| {
            let (id, message) = (origin.name(&format!("{}::{name}", place.path)), origin.message(message));
            push(&mut cases, Case { id, outcome, place: Some(place.clone()), message })
        };
        for test in &file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            add(&test.full_name, outcome, &test.failure_messages.as_deref().unwrap_or_default().join("\n"))?;
        }
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            add(Case::LOAD_ERROR, Outcome::Failed, &file.message)?;
        }
    }
    if cases.is_empty() { Err(NO_CASES.into()) } else { Ok(cases) }
}
