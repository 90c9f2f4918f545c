//! Claims for what a suite's report shows and no claim covers: tests by file, findings by rule.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use crate::{
    gate::summary::unclaimed,
    model::{
        claim::{Globs, Probe, Severity, Status},
        matrix::{Matrix, Measured},
        reading::{Case, Finding},
        text::{clip, one_line, some_of},
    },
    store::{
        amend::Amendment,
        ledger::{Entry, Findings},
        rules::Rules,
    },
};

/// About as much as one attempt can take on.
pub const MOST_TESTS: usize = 25;
const MOST_FINDINGS: usize = 50;

/// `exists` tells whether a path is in the tree.
pub fn claims(rules: &Rules, matrix: &Matrix, exists: &dyn Fn(&str) -> bool) -> Result<Vec<Amendment>> {
    let mut taken: HashSet<_> = rules.claims.keys().map(|id| id.as_str().to_lowercase()).collect();
    let mut found = Vec::new();
    for (name, suite) in &rules.config.suites {
        let Some(run) = matrix.measured(name) else { continue };
        let (cases, findings) = unclaimed(name, run, rules);
        let exists =
            |path: &str| crate::store::source::join(&rules.workdir(suite), path).is_some_and(|path| exists(&path));
        for mut entry in [of_tests(&cases, run, &exists), of_findings(&findings, name, rules)?].concat() {
            let stem = clip(&format!("{name}-{}", slug(&entry.id)), 90).trim_end_matches(['…', '-']).to_owned();
            let mut ids = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}-{n}")));
            entry.id = ids.find(|id| taken.insert(id.to_lowercase())).unwrap_or_default();
            entry.status = Some(Status::Open);
            entry.observed = Some("RED when it was opened".to_owned());
            found.push(Amendment::new(name, entry));
        }
    }
    Ok(found)
}

fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

/// A test without its parameters.
fn function(id: &str) -> &str {
    let name = id.find("::").unwrap_or(0);
    id[name..].find('[').filter(|_| id.ends_with(']')).map_or(id, |at| &id[..name + at])
}

/// The file, or the nearest thing to one, that a case is in.
fn group(case: &Case) -> &str {
    let (scope, name) = function(&case.id).rsplit_once("::").unwrap_or(("", &case.id));
    match &case.place {
        // jest repeats the name as the class.
        Some(place) if scope.ends_with(name.trim()) => &place.path,
        // pytest puts a test's classes after its module.
        _ => {
            let is_module = |part: &str| part.starts_with("test_") || part.ends_with("_test") || part == "tests";
            let mut ends = scope.match_indices('.').map(|(at, _)| at);
            let is_end = |&at: &usize| {
                scope[at + 1..].starts_with(char::is_uppercase) && scope[..at].rsplit('.').next().is_some_and(is_module)
            };
            ends.find(is_end).map_or(scope, |at| &scope[..at])
        }
    }
}

fn of_tests(failing: &[&Case], run: &Measured, exists: &dyn Fn(&str) -> bool) -> Vec<Entry> {
    let mut groups: BTreeMap<&str, BTreeMap<&str, Vec<&Case>>> = BTreeMap::new();
    for case in failing {
        groups.entry(group(case)).or_default().entry(function(&case.id)).or_default().push(case);
    }
    let all = run.reading().cases();
    let any_starts = |prefix: &str| {
        all.get(all.partition_point(|case| case.id.as_str() < prefix)).is_some_and(|case| case.id.starts_with(prefix))
    };
    let mut entries = Vec::new();
    for (group, functions) in groups {
        let module = format!("{}.py", group.replace('.', "/"));
        let (shown, is_module) = if exists(&module) { (module.as_str(), true) } else { (group, false) };
        let last = if is_module || group.contains('/') {
            shown.rsplit('/').next().and_then(|file| file.split('.').next())
        } else {
            None
        };
        let id = last.unwrap_or(group).trim_start_matches("test_").trim_end_matches("_test");
        let parts = split(functions, MOST_TESTS);
        for part in &parts {
            let cases = || part.iter().flat_map(|(_, cases)| cases);
            let is_whole = parts.len() == 1 && !group.is_empty() && cases().all(|case| case.id.starts_with(group));
            let (title, tests) = if is_whole {
                let has_classes = any_starts(&format!("{group}.")) || cases().any(|case| case.is_load_error());
                (
                    format!("{shown} passes"),
                    [format!("{group}::*")].into_iter().chain(has_classes.then(|| format!("{group}.*"))).collect(),
                )
            } else {
                let names = part.iter().map(|(function, _)| function.rsplit("::").next().unwrap_or(function));
                let pattern = |(function, cases): &(&str, Vec<&Case>)| {
                    if cases[0].id == *function { function.to_string() } else { format!("{function}[*") }
                };
                (
                    format!("{shown} passes {}", some_of(names.take(2), 2))
                        + if part.len() > 2 { " and others" } else { "" },
                    part.iter().map(pattern).collect(),
                )
            };
            entries.push(Entry {
                id: id.to_owned(),
                title: clip(&one_line(&title), 200),
                severity: Some(Severity::Feature),
                tests,
                evidence: evidence(cases().copied()),
                ..Entry::default()
            });
        }
    }
    entries
}

/// The tests that must pass, and not merely stop failing, before their claim closes.
pub fn evidence<'a>(failing: impl Iterator<Item = &'a Case>) -> Vec<String> {
    let ids: BTreeSet<_> = failing.filter(|case| !case.is_load_error()).map(|case| case.id.clone()).collect();
    ids.into_iter().take(MOST_TESTS).collect()
}

fn of_findings(findings: &[&Finding], suite: &str, rules: &Rules) -> Result<Vec<Entry>> {
    let mut by_rule: BTreeMap<&str, BTreeMap<&str, Vec<&Finding>>> = BTreeMap::new();
    for finding in findings {
        by_rule.entry(&finding.rule).or_default().entry(&finding.place.path).or_default().push(finding);
    }
    let claimed =
        rules.claims.values().filter(|claim| claim.suite == suite).filter_map(|claim| match claim.live_probe()? {
            Probe::Findings { rule, .. } => Some(rule.as_str()),
            _ => None,
        });
    let claimed: HashSet<_> = claimed.collect();
    let mut entries = Vec::new();
    for (rule, files) in by_rule {
        // No pattern matches a finding that has no path.
        let is_pathless = files.contains_key("");
        let parts = split(files, if is_pathless { usize::MAX } else { MOST_FINDINGS });
        for part in &parts {
            let paths = part
                .iter()
                .map(|(path, _)| *path)
                .filter(|_| !is_pathless && (parts.len() > 1 || claimed.contains(rule)));
            let place = match paths.clone().collect::<Vec<_>>()[..] {
                [] => String::new(),
                [only] => format!(" in {only}"),
                [first, .., last] => format!(" from {first} to {last}"),
            };
            // That is the rule of a tool that names none.
            let kind = if rule == "finding" { suite } else { rule };
            entries.push(Entry {
                id: rule.to_owned(),
                title: clip(&one_line(&format!("No {kind} findings{place}")), 200),
                severity: Some(Severity::Friction),
                findings: Some(Findings { rule: rule.to_owned(), paths: Globs::literal(paths)? }),
                ..Entry::default()
            });
        }
    }
    Ok(entries)
}

/// Runs of whole groups with at most `most` items. A group that is larger stands alone.
fn split<K, T>(groups: BTreeMap<K, Vec<T>>, most: usize) -> Vec<Vec<(K, Vec<T>)>> {
    let (mut parts, mut size): (Vec<Vec<_>>, _) = (Vec::new(), 0);
    for (key, items) in groups {
        size += items.len();
        match parts.last_mut() {
            Some(part) if size <= most => part.push((key, items)),
            _ => {
                size = items.len();
                parts.push(vec![(key, items)]);
            }
        }
    }
    parts
}
