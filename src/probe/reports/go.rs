//! The events of `go test -json`.

use std::collections::HashMap;
use std::io::BufRead;

use serde::Deserialize;

use super::{Origin, push, unreadable};
use crate::model::reading::{Case, Outcome};

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

/// A package whose tests have started and not ended.
#[derive(Default)]
struct Package {
    /// What each test that is running has printed. The package's own output has no name.
    printed: HashMap<String, String>,
    has_failure: bool,
}

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Case>, String> {
    let mut cases = Vec::new();
    let mut add = |package: &str, name: &str, outcome, printed: &str| {
        let message = if outcome == Outcome::Passed { String::new() } else { origin.message(printed) };
        push(&mut cases, Case { id: origin.name(&format!("{package}::{name}")), outcome, place: None, message })
    };
    let (mut running, mut builds) = (HashMap::<String, Package>::new(), HashMap::<String, String>::new());
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.map_err(unreadable)?;
        if !line.starts_with('{') {
            // Before Go 1.24, this is all that is said of a package that does not build.
            if let Some((package, _)) = line.strip_prefix("FAIL\t").and_then(|rest| rest.split_once(" [")) {
                add(package, Case::LOAD_ERROR, Outcome::Failed, &line)?;
            }
            continue;
        }
        let Event { action, package: name, test, output, import_path, failed_build } = serde_json::from_str(&line)
            .map_err(|_| format!("line {number} of the report is cut short or is not an event of `go test -json`"))?;
        if name.is_empty() {
            builds.entry(import_path).or_default().push_str(&output);
            continue;
        }
        let package = running.entry(name.clone()).or_default();
        let outcome = match action.as_str() {
            "pass" => Outcome::Passed,
            "skip" => Outcome::Skipped,
            "fail" => Outcome::Failed,
            "run" | "output" => {
                let said = if output.starts_with("=== ") { "" } else { &output };
                package.printed.entry(test).or_default().push_str(said);
                continue;
            }
            _ => continue,
        };
        let printed = package.printed.remove(&test).unwrap_or_default();
        if !test.is_empty() {
            package.has_failure |= outcome == Outcome::Failed;
            add(&name, &test, outcome, &printed)?;
            continue;
        }
        // A test that never ended was cut off by a panic, an exit or the time limit.
        for (test, own) in &package.printed {
            add(&name, test, Outcome::Failed, &format!("{own}{printed}"))?;
        }
        if outcome == Outcome::Failed && !package.has_failure && package.printed.is_empty() {
            add(&name, Case::LOAD_ERROR, outcome, builds.get(&failed_build).unwrap_or(&printed))?;
        }
        running.remove(&name);
    }
    match running.keys().min() {
        Some(package) => Err(format!("the report is cut short: the tests of {} never end", origin.name(package))),
        None if cases.is_empty() => Err("the report has no tests; the command must be `go test -json`".into()),
        None => Ok(cases),
    }
}
