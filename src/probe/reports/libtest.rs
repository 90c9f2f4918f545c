//! What `cargo test` prints, on both streams. Each program's own totals must agree with what was read.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::sync::LazyLock;

use regex::Regex;

use super::{Origin, pattern, push, unreadable};
use crate::host::process::plain;
use crate::model::reading::{Case, Outcome};

static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ +(?:Running (?:unittests )?(?<file>.+) \(.*/(?<name>[^/]+)-[0-9a-f]{16}\)|Doc-tests (?<crate>\S+))$")
});
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running ([0-9]+) tests?$"));
/// What a test's own child process prints may come before, after or inside this.
static TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"test (?<name>\S+|\S+ - .*?\(line [0-9]+\))(?: - [a-z ]+)? \.\.\. (?<ignored>ignored)?"));
static TOTALS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored;"));
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?<file>\S+) - (?<item>.*?) ?\(line (?<line>[0-9]+)\)$"));

/// The name of the one case of a program that has `harness = false`.
const WHOLE: &str = "(as a whole)";

/// The tests of one program, from `running N tests` to its totals.
#[derive(Default)]
struct Batch {
    size: usize,
    /// Each name, and whether it was ignored.
    tests: Vec<(String, bool)>,
    /// The latest list of failures.
    failed: HashSet<String>,
    printed: HashMap<String, String>,
    printing: Option<String>,
}

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Case>, String> {
    let (mut cases, mut program, mut batch) = (Vec::new(), String::new(), None::<Batch>);
    // Whether the last case stands for a program that has shown no tests.
    let mut is_bare = false;
    for line in text.lines() {
        let line = plain(&line.map_err(unreadable)?);
        let line = line.trim_end_matches(['\r', '\n']);
        if let Some(open) = &mut batch {
            if open.take(line) {
                open.cases(&program, origin).into_iter().try_for_each(|case| push(&mut cases, case))?;
                batch = None;
            }
        } else if let Some(header) = PROGRAM.captures(line) {
            program = origin.name(header.name("name").or(header.name("crate")).map_or("", |name| name.as_str()));
            is_bare = header.name("file").is_some();
            if is_bare {
                let (id, place) = (format!("{program}::{WHOLE}"), Some(origin.place(&header["file"], None)));
                push(&mut cases, Case { id, outcome: Outcome::Passed, place, message: String::new() })?;
            }
        } else if let Some(size) = START.captures(line).and_then(|start| start[1].parse().ok()) {
            if std::mem::take(&mut is_bare) {
                cases.pop();
            }
            batch = Some(Batch { size, ..Batch::default() });
        } else if let Some(case) = cases.last_mut().filter(|_| is_bare && line.starts_with("error: test failed")) {
            (case.outcome, case.message) = (Outcome::Failed, origin.message(line));
        } else if line.starts_with("error: could not compile") {
            return Err(origin.name(line.trim_start_matches("error: ")));
        }
    }
    match batch {
        Some(_) => Err(format!("the tests of {program} crashed, or their totals differ from the tests that they name")),
        None if cases.is_empty() => Err("the output has no tests; run `cargo test` without --quiet".into()),
        None => Ok(cases),
    }
}

impl Batch {
    /// True once the line is this batch's totals. A failed test may print another program's.
    fn take(&mut self, line: &str) -> bool {
        if self.tests.len() < self.size {
            let named = TEST.captures_iter(line);
            self.tests.extend(named.map(|test| (test["name"].to_owned(), test.name("ignored").is_some())));
        } else if TOTALS.captures(line).is_some_and(|totals| self.totals().iter().eq(&totals.extract::<3>().1)) {
            return true;
        } else if line == "failures:" {
            self.failed.clear();
            self.printing = None;
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.printing = Some(name.to_owned());
        } else if let Some(name) = &self.printing {
            self.printed.entry(name.clone()).or_default().extend([line, "\n"]);
        } else if let Some(name) = line.strip_prefix("    ") {
            self.failed.insert(name.to_owned());
        }
        false
    }

    fn outcome(&self, (name, ignored): &(String, bool)) -> Outcome {
        match (self.failed.contains(name), ignored) {
            (true, _) => Outcome::Failed,
            (_, true) => Outcome::Skipped,
            _ => Outcome::Passed,
        }
    }

    fn totals(&self) -> [String; 3] {
        let count = |outcome| self.tests.iter().filter(|test| self.outcome(test) == outcome).count().to_string();
        [Outcome::Passed, Outcome::Failed, Outcome::Skipped].map(count)
    }

    fn cases(&self, program: &str, origin: &mut Origin) -> Vec<Case> {
        let case = |test: &(String, bool)| {
            // An example is named by its line, which any edit above it would change.
            let (id, place) = match EXAMPLE.captures(&test.0) {
                Some(example) => {
                    let place = origin.place(&example["file"], example["line"].parse().ok());
                    let item = format!("{} (example)", example["item"].replace("::", "."));
                    (format!("{}::{}", place.path, item.trim_start()), Some(place))
                }
                None => (format!("{program}::{}", test.0), None),
            };
            // A backtrace would push the assertion out of sight.
            let printed = self.printed.get(&test.0).and_then(|text| text.split("\nstack backtrace:").next());
            let message = origin.message(printed.unwrap_or_default());
            Case { id: origin.name(&id), outcome: self.outcome(test), place, message }
        };
        self.tests.iter().map(case).collect()
    }
}
