//! Completeness: runs the suites and probes with coverage on, and ranks the functions that none executes.

use std::{cmp::Reverse, fs, ops::RangeInclusive, path::Path};

use anyhow::Result;

use super::strict;
use crate::{
    model::{
        goal::{Frontier, Uncovered},
        matrix::{SuiteRun, test_matches},
        reading::Place,
        verdict::Verdict,
    },
    probe::{
        Bench, Subject,
        reports::coverage::{self, Covered, File},
        task::Stage,
    },
    store::{config::Suite, stopping::Coverage},
};

const VARIABLE: &str = "GAP_LOOP_COVERAGE";

/// Nothing if the config asks for no coverage.
pub fn measure(bench: &Bench, subject: &Subject) -> Result<Option<Frontier>> {
    let Some(settings) = &subject.rules.config.coverage else { return Ok(None) };
    bench.progress.say("measuring coverage");
    let covered = bench.with_all(subject, |stage| cover(stage, settings))?.unwrap_or_else(|run| Err(run.detail()));
    Ok(Some(match covered {
        Ok(covered) => rank(bench, subject, settings, &covered)?,
        Err(why) => Frontier { broken: Some(why), ..Frontier::default() },
    }))
}

fn cover(stage: &Stage, settings: &Coverage) -> Result<Result<Covered, String>> {
    let (rules, folder) = (stage.rules, stage.site.scratch()?);
    let env = || vec![(VARIABLE.to_owned(), folder.path().into())];
    for (name, _) in rules.config.suites.iter().filter(|(_, suite)| suite.run.is_some()) {
        if let SuiteRun::Unread(run) = stage.suite(name, env())? {
            return Ok(Err(format!("with coverage on, suite {name} is {}: {}", run.verdict, run.detail())));
        }
    }
    for (claim, path) in rules.claims.values().filter_map(|claim| Some((claim, rules.script_path(claim)?))) {
        let run = stage.script(claim, &path, env())?;
        if run.verdict == Verdict::Broken {
            return Ok(Err(format!("with coverage on, {} is BROKEN: {}", claim.id, run.detail())));
        }
    }
    if let Some(line) = &settings.collect {
        let ended = stage.site.shell(line, &rules.prefix, env(), Suite::default().command_timeout(), &stage.sandbox)?;
        if !ended.exit.success() {
            let said = crate::model::text::last_lines(&ended.output, 2);
            return Ok(Err(format!("`coverage.collect` ended with {}: {said}", ended.exit)));
        }
    }
    let is_report = |path: &Path| path.extension().is_some_and(|end| end == "info" || end == "lcov" || end == "xml");
    let mut reports: Vec<_> = fs::read_dir(folder.path())?.flatten().map(|entry| entry.path()).collect();
    reports.retain(|path| is_report(path));
    reports.sort();
    // With one suite, its reports count from where it ran.
    let workdir = match rules.config.suites.first() {
        Some((_, suite)) if settings.collect.is_none() => rules.workdir(suite),
        _ => rules.prefix.clone(),
    };
    let (root, mut covered) = (stage.site.root(), Covered::new());
    for report in &reports {
        if let Err(why) = coverage::read(report, root, &root.join(&workdir), &mut covered) {
            return Ok(Err(format!("{}: {why}", report.file_name().unwrap_or_default().display())));
        }
    }
    Ok(if covered.is_empty() {
        Err(format!("no .info, .lcov or .xml report in ${VARIABLE} names a file"))
    } else {
        Ok(covered)
    })
}

struct Function {
    name: String,
    first_line: u32,
    lines: usize,
    ran: bool,
}

fn rank(bench: &Bench, subject: &Subject, settings: &Coverage, covered: &Covered) -> Result<Frontier> {
    let (repo, rules) = (&bench.project.repo, &subject.rules);
    let counts = |path: &str| match settings.paths.is_empty() {
        true => covered.contains_key(path) && !strict::is_test_file(path) && rules.inside(path).is_none(),
        false => settings.paths.matches(rules.local(path)),
    };
    let mut frontier = Frontier::default();
    for path in repo.files(&subject.tree)?.into_iter().map(|file| file.path).filter(|path| counts(path)) {
        let functions = match covered.get(&path) {
            Some(file) if !file.functions.is_empty() => as_reported(file),
            file => by_layout(&path, &repo.read(&subject.tree, &path)?.unwrap_or_default(), file),
        };
        frontier.functions += functions.len();
        frontier.uncovered.extend(functions.into_iter().filter(|function| !function.ran).map(|function| {
            let id = format!("{}::{}", rules.local(&path), function.name);
            let matching = || settings.deferred.iter().find(|(key, _)| key.contains('*') && test_matches(key, &id));
            let deferred = settings.deferred.get(&id).or_else(|| Some(matching()?.1)).cloned();
            let place = Place { path: path.clone(), line: Some(function.first_line) };
            Uncovered { id, place, lines: function.lines, deferred }
        }));
    }
    frontier.uncovered.sort_by_key(|function| Reverse(function.lines));
    frontier.broken = (frontier.functions == 0).then(|| "the reports and `coverage.paths` show no function".to_owned());
    Ok(frontier)
}

fn as_reported(file: &File) -> Vec<Function> {
    let function = |(&first_line, function): (&u32, &coverage::Function)| {
        let next = file.functions.range(first_line.saturating_add(1)..).next().map_or(u32::MAX, |(next, _)| next - 1);
        let lines = file.lines.range(first_line..=function.last_line.unwrap_or(next).max(first_line)).count();
        Function { name: function.name.clone(), first_line, lines, ran: function.ran }
    };
    file.functions.iter().map(function).collect()
}

/// For a report that has only lines, and for a file that is in no report because nothing loaded it.
fn by_layout(path: &str, bytes: &[u8], file: Option<&File>) -> Vec<Function> {
    let function = |(name, first_line, body): (String, u32, RangeInclusive<u32>)| {
        let Some(file) = file else { return Some(Function { name, first_line, lines: body.count(), ran: false }) };
        let code = file.lines.range(body);
        let (lines, ran) = (code.clone().count(), code.into_iter().any(|(_, &ran)| ran));
        (lines > 0).then_some(Function { name, first_line, lines, ran })
    };
    strict::function_bodies(path, &String::from_utf8_lossy(bytes)).into_iter().filter_map(function).collect()
}
