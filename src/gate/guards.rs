//! What a diff alone shows: which rules bind which author.

use std::collections::HashSet;

use super::{Author, compare::Tally, strict};
use crate::{
    host::secrets,
    model::{
        approval::Approvals,
        change::{Change, FileChange, Line},
        claim::Globs,
        matrix::Matrix,
        objection::Objection,
        reading::{Format, Reading},
        rule::Rule,
        text::some_of,
    },
    probe::Known,
    store::{
        config::{Config, Suite},
        rules::Rules,
    },
};

/// The objections, and whether tests may differ from the base's because a person has allowed an edit
/// of them, or will be asked to.
pub fn review(change: &Change, base: &Known, head: &Matrix, author: Author, approvals: &Approvals) -> (Tally, bool) {
    let rules = base.rules();
    let mut tally = Tally::default();
    tally.holds.extend(hard_paths(change, rules, author));
    let objections = match author {
        Author::Machine | Author::Agent { .. } => {
            let scope = strict::Scope {
                protect: &protected(rules, change),
                max_lines: rules.config.limits.diff_lines,
                is_linted: is_linted(rules),
                commands: commands(&rules.config),
                base: readings(&base.matrix),
                head: readings(head),
            };
            strict::review(change, &scope)
        }
        Author::Fix { .. } => strict::escaping_links(change),
        Author::Person | Author::Adopter | Author::Loop => Vec::new(),
    };
    let edits_tests =
        objections.iter().any(|objection| matches!(objection.rule, Rule::ProtectedPath | Rule::InlineTest));
    for objection in objections {
        let is_argued = matches!(author, Author::Agent { argued: true, .. }) && !objection.edits.is_empty();
        if is_argued { &mut tally.holds } else { &mut tally.worse }.push(objection);
    }
    if !author.is_model() {
        tally.blemishes = strict::suppressions(change, is_linted(rules));
    }
    if author.is_model() || author.target().is_some() {
        tally.worse.extend(change.files.iter().filter_map(|file| secret(file, change)));
    }
    tally.lift(approvals);
    if author.target().is_some() {
        tally.worse.extend(rule_books(change, rules, author));
    }
    let tests_may_change = edits_tests && !tally.worse.iter().any(|objection| objection.rule.is_tampering());
    (tally, tests_may_change)
}

/// Workflows are a hard path for machines only: a maintainer's own edit needs no second person.
fn hard_paths(change: &Change, rules: &Rules, author: Author) -> Option<Objection> {
    let is_hard = |file: &&FileChange| match author {
        Author::Adopter => false,
        Author::Person => rules.config.hard_paths.matches(rules.local(&file.path)),
        _ => rules.is_hard_path(&file.path),
    };
    let files: Vec<_> = change.files.iter().filter(is_hard).collect();
    let message = format!("it changes {}", some_of(files.iter().map(|file| &file.path), 5));
    Some(
        Objection::new(Rule::HardPath, message)
            .at(&files.first()?.path, None)
            .lifted_by(files.iter().map(|file| file.edit())),
    )
}

/// No argument or approval lets a candidate write the config or a ledger, or a `fix` command a probe.
fn rule_books(change: &Change, rules: &Rules, author: Author) -> Vec<Objection> {
    let books = rules.book_paths();
    let is_book = |file: &&FileChange| match rules.inside(&file.path) {
        Some(inside) => {
            matches!(author, Author::Fix { .. })
                || !inside.contains('/')
                || books.contains(&file.path)
                || inside.contains("/gaps.")
        }
        None => false,
    };
    let objection = |file: &FileChange| {
        Objection::new(Rule::ProtectedPath, format!("{} is for people and gap-loop alone to write", file.path))
            .at(&file.path, None)
    };
    change.files.iter().filter(is_book).map(objection).collect()
}

/// The changed paths that `protect` covers, or that are a claim's script or in its suite's own folder.
fn protected(rules: &Rules, change: &Change) -> Globs {
    let protect = &rules.config.protect;
    let scripts: HashSet<_> = rules.claims.values().filter_map(|claim| rules.script_path(claim)).collect();
    let paths = change.files.iter().map(|file| &file.path);
    let is_elsewhere = |path: &str| rules.inside(path).is_some() && !path.starts_with(&rules.home());
    Globs::literal(
        paths.filter(|&path| scripts.contains(path) || is_elsewhere(path) || protect.matches(rules.local(path))),
    )
    .unwrap_or_else(|_| protect.clone())
}

/// Only a plain test command is known to run no linter.
fn is_linted(rules: &Rules) -> bool {
    let linter = strict::pattern!(r"(?i)lint|ruff|flake|mypy|pyright|clippy|\btsc\b|\bvet\b|bandit|biome|check");
    let is_plain_tests = |suite: &Suite| {
        suite.harness.is_empty()
            && suite.report.is_none_or(|format| format.has_tests() && format != Format::Exit)
            && !suite.run.iter().any(|line| linter.is_match(line))
    };
    !rules.config.suites.values().all(is_plain_tests) || rules.claims.values().any(|claim| claim.script().is_some())
}

fn commands(config: &Config) -> Vec<&str> {
    let of_suites = config
        .suites
        .values()
        .flat_map(|suite| suite.run.iter().chain(&suite.rebuild).chain(&suite.fix).chain(&suite.harness));
    let of_agents = config.agents.values().flat_map(|agent| &agent.command);
    let collect = config.coverage.iter().flat_map(|coverage| &coverage.collect);
    of_suites.chain(of_agents).chain(collect).chain(&config.setup).map(String::as_str).collect()
}

fn readings(matrix: &Matrix) -> Vec<&Reading> {
    matrix.suites.values().filter_map(|run| Some(run.measured()?.reading())).collect()
}

/// A credential that the file, or the one that it was renamed from, did not already hold.
fn secret(file: &FileChange, change: &Change) -> Option<Objection> {
    let is_moved =
        |text: &str| change.files.iter().flat_map(|file| &file.removed).any(|line| line.text.trim() == text.trim());
    let is_secret = |line: &&Line| secrets::find(&line.text).is_some();
    // A private key takes several lines, so the lines are searched together.
    let kind_in = |lines: &[&Line]| {
        let text: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
        secrets::find(&file.path).or_else(|| secrets::find(&text.join("\n")))
    };
    let mut lines: Vec<_> = file.added.iter().collect();
    kind_in(&lines)?;
    lines.retain(|line| !(is_secret(line) && is_moved(&line.text)));
    let (kind, line) = (kind_in(&lines)?, lines.into_iter().find(is_secret).map(|line| line.number));
    let path = secrets::redact(&file.path);
    Some(Objection::new(Rule::Secret, format!("{path} gains a credential: {kind}")).at(&path, line))
}
