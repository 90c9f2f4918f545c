//! `gap-loop frontier`.

use std::sync::Arc;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    gate::{fidelity, frontier},
    model::{goal::Fate, report::Report, text::one_line, verdict::GateResult},
    probe::{Bench, Subject},
    render::stopping,
    store::{amend::Writes, config_edit, problem::Problem, project::Project},
};

#[derive(clap::Args)]
pub struct Args {
    /// Record in the config that this function needs no probe. `*` stands for any text
    #[arg(long, value_name = "PATH::FUNCTION", requires = "reason")]
    defer: Option<String>,
    /// Why it needs none
    #[arg(long, requires = "defer")]
    reason: Option<String>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let (project, progress) = (global.project()?, global.progress());
    if let Some((id, reason)) = args.defer.as_ref().zip(args.reason.as_ref()) {
        return global.format.confirm(defer(&project, id, reason)?);
    }
    let (tree, rules) = project.snapshot()?;
    let subject = Subject { tree, near: project.repo.resolve("HEAD"), rules: Arc::new(rules) };
    let bench = Bench::open(&project, "head", &progress)?;
    let (frontier, counterexamples) = (frontier::measure(&bench, &subject)?, fidelity::measure(&bench, &subject)?);
    let holds = frontier.as_ref().is_none_or(|found| found.broken.is_none() && found.open().next().is_none())
        && counterexamples.iter().all(|one| one.fate == Fate::Refused);
    let result = if holds { GateResult::Pass } else { GateResult::Fail };
    global.format.show(&Report { result, frontier, counterexamples, ..Report::default() }, stopping::frontier)
}

fn defer(project: &Project, id: &str, reason: &str) -> Result<String> {
    if project.rules()?.config.coverage.is_none() {
        let problem = Problem::new("coverage is not measured, so there is nothing to defer");
        return Err(problem.help("add `coverage` to the config: docs/stopping.md shows how").into());
    }
    let config =
        config_edit::with_key(&project.config_source()?, &["coverage", "deferred", id], one_line(reason).into())?;
    let said = format!("Deferred {id} in {}. The gate holds that change for a maintainer.", config.path);
    Writes(vec![config]).onto_disk(project.repo.root())?;
    Ok(said)
}
