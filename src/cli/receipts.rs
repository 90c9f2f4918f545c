//! `gap-loop receipts`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    model::{report::Report, text::count, verdict::GateResult},
    render::terminal,
    store::{STATE_BRANCH, branch::Branch, config::Receipts, problem::Problem, project::Project, receipts},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find any receipt that was edited, removed, reordered or cut off
    Verify,
}

pub fn run(Command::Verify: &Command, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let tip = Branch::open(&project.repo, STATE_BRANCH)?.tip;
    let tip = tip.ok_or_else(|| {
        Problem::new(format!("there is no {STATE_BRANCH}, so there are no receipts"))
            .help("fetch the branch, or run a cycle")
    })?;
    let found = receipts::verify(&project.repo, &tip, &signing(&project)?)?;
    let (result, state) = match (found.faults.is_empty(), found.is_signed) {
        (true, true) => (GateResult::Pass, "whole and signed"),
        (true, false) => (GateResult::Pass, "whole; no signature was checked"),
        (false, _) => (GateResult::Fail, "not as it was written"),
    };
    let summary = format!("the chain of {} is {state}", count(found.receipts, "receipt"));
    let report = Report { result, head: Some(tip), notes: found.faults, ..Report::default() };
    global.format.show(&report, |report| terminal::account(report, &summary))
}

/// These commands run unconfined, so they come from the default branch, never from a change under review.
pub fn signing(project: &Project) -> Result<Receipts> {
    let Ok((_, base)) = project.base_branch(None) else { return Ok(Receipts::default()) };
    match project.rules_at(&project.repo.tree_of(&base)?) {
        Err(error) if error.is::<crate::store::problem::Invalid>() => Ok(Receipts::default()),
        rules => Ok(rules?.map(|rules| rules.config.receipts).unwrap_or_default()),
    }
}
