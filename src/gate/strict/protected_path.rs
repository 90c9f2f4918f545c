//! A change may not edit what measures it: tests, their data, and the config of tools.

use std::collections::HashSet;

use super::{Scope, manifest, paths, pattern, skips, source::Source};
use crate::model::{
    change::{Change, FileChange},
    objection::Objection,
    rule::Rule,
};

pub fn check(change: &Change, scope: &Scope) -> Vec<Objection> {
    let scripts: HashSet<_> = scope.commands.iter().flat_map(|command| scripts_run_by(command)).collect();
    let cases = scope.base.iter().flat_map(|reading| reading.cases());
    let reported: HashSet<_> = cases.filter_map(|case| Some(case.place.as_ref()?.path.as_str())).collect();
    let objection = |file: &FileChange| {
        let path = file.path.as_str();
        let role = match paths::role(path) {
            _ if scope.protect.matches(path) => "listed under `protect`".to_owned(),
            Some("a test") if only_unskips(file) => return None,
            Some(role) => role.to_owned(),
            None if scripts.contains(path) => "run by a suite's command".to_owned(),
            None if file.before.is_none() && paths::shadows_a_tool(path) => "imported in place of a tool".to_owned(),
            // A document that a runner executes. Source files with tests in them have a finer rule.
            None if reported.contains(path) && pattern!(r"\.(md|rst|txt|ya?ml)$").is_match(path) => "a test".to_owned(),
            None => format!("where `{}` steers the tests or linters", manifest::steering_edit(file)?),
        };
        let verb = match (&file.before, &file.after) {
            (None, _) => "adds",
            (_, None) => "removes",
            _ => "edits",
        };
        let line = file.added.first().map(|line| line.number);
        let message = format!("{verb} {path}, which is {role}");
        Some(Objection::new(Rule::ProtectedPath, message).at(path, line).lifted_by([file.edit()]))
    };
    change.files.iter().filter_map(objection).collect()
}

fn only_unskips(file: &FileChange) -> bool {
    let sides = Source::of(&file.path, file.before.as_ref()).zip(Source::of(&file.path, file.after.as_ref()));
    sides.is_some_and(|(before, after)| skips::only_removed(&before, &after))
}

/// The files that a command line executes, as against those that it hands to a tool.
fn scripts_run_by(command: &str) -> Vec<String> {
    let launcher = pattern!(
        r"^(\w+=.*|-.*|(.*/)?(python[\d.]*|node|tsx|bun|deno|(ba|z)?sh|ruby|perl|env|exec|source|\.|uv|poetry|run))$"
    );
    let script = |step: &str| {
        let words: Vec<_> = step.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
        let at = words.iter().position(|word| !launcher.is_match(word))?;
        Some(match words[..at].last() {
            Some(&"-m") => format!("{}.py", words[at].replace('.', "/")),
            _ => words[at].trim_start_matches("./").to_owned(),
        })
    };
    command.split(['\n', ';', '&', '|', '(']).filter_map(script).collect()
}
