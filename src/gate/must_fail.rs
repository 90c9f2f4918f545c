//! Runs the canary: a test that must fail, in one process with the changed code's tests.

use std::{collections::HashSet, fs};

use anyhow::Result;

use super::Gate;
use crate::{
    host::git::remove,
    model::{
        objection::Objection,
        reading::{Case, Outcome},
        rule::Rule,
    },
    probe::{
        Bench, Known,
        canary::{self, Canary},
    },
};

pub fn review(gate: &Gate, base: &Known, head: &Known) -> Result<Vec<Objection>> {
    let repo = &gate.head_bench.project.repo;
    let mut objections = Vec::new();
    for (name, suite) in &head.rules().config.suites {
        let Some((command, now)) = suite.run.as_ref().zip(head.matrix.measured(name)) else { continue };
        let before = base.matrix.measured(name).map(|run| run.reading().cases()).unwrap_or_default();
        let passed: HashSet<_> =
            before.iter().filter(|case| case.outcome == Outcome::Passed).map(|case| &case.id).collect();
        let mut near: Vec<&Case> =
            now.reading().cases().iter().filter(|case| case.outcome == Outcome::Passed).collect();
        near.sort_by_key(|case| passed.contains(&case.id));
        if near.is_empty() {
            continue;
        }
        let nonce: String = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        let outcome_on = |bench: &Bench, known: &Known| -> Result<Option<Option<Outcome>>> {
            let tree = &known.subject.tree;
            let files: Vec<_> = repo.files(tree)?.into_iter().map(|file| file.path).collect();
            let read =
                |path: &str| repo.read(tree, path).ok().flatten().and_then(|bytes| String::from_utf8(bytes).ok());
            canary::plan(command, &near, &files, &read, &nonce)
                .map(|canary| run(bench, known, name, &canary))
                .transpose()
        };
        let outcome = match outcome_on(gate.head_bench, head)? {
            None | Some(Some(Outcome::Failed)) => continue,
            Some(outcome) => outcome,
        };
        // The change is not to blame if the command never picks the canary up, or its file is marked xfail.
        let fault = match (outcome_on(gate.base_bench, base)?.flatten(), outcome) {
            (Some(Outcome::Failed), None) => "is no longer reported",
            (_, None) => continue,
            (before, _) if before == outcome => continue,
            (_, Some(Outcome::Skipped)) => "is reported as skipped",
            (_, Some(_)) => "is reported as passing",
        };
        objections.push(Objection::new(Rule::Canary, format!("a test that must fail, added to suite {name}, {fault}")));
    }
    Ok(objections)
}

/// The files go straight into the folder: as part of the tree, they would make `setup` run again.
fn run(bench: &Bench, known: &Known, suite: &str, canary: &Canary) -> Result<Option<Outcome>> {
    let outcome = bench.with(&known.subject, suite, |stage| {
        for (path, content) in &canary.files {
            let path = stage.site.root().join(path);
            remove(&path)?;
            content.iter().try_for_each(|content| fs::write(&path, content))?;
        }
        let env = canary.env.iter().map(|(name, value)| (name.clone(), value.into())).collect();
        Ok(stage.suite(suite, env)?.measured().and_then(|run| canary.outcome(run.reading())))
    })?;
    Ok(outcome.ok().flatten())
}
