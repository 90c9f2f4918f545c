//! `gap-loop import`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global, approve::decide};
use crate::{
    ceremony::recurve,
    model::{decision::Order, report::Report, text::count, verdict::GateResult},
    render::terminal,
    store::state::State,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Use recurve's ledgers and probes where they are
    Recurve {
        /// Its config, if that is not recurve.toml or .recurve/recurve.toml
        file: Option<PathBuf>,
    },
}

pub fn run(Command::Recurve { file }: Command, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let mut imported = recurve::import(&project, &global.directory, file.as_deref())?;
    let summary = format!("{} in use, in place", count(imported.suites.len(), "recurve suite"));
    // A gap that the state knows of has been imported before, and perhaps unparked since.
    let known = State::open(&project.repo)?.memory.decisions;
    for (claim, reason) in imported.parked {
        let (line, order) = (format!("{claim} stays parked"), Order::Park { claim, reason });
        if known.iter().all(|decision| decision.order != order) {
            imported.suites.push(line);
            decide(&project, order)?;
        }
    }
    imported.notes.push("Run `gap-loop gate` to see each verdict, then commit .gap-loop.".to_owned());
    let report =
        Report { result: GateResult::Pass, better: imported.suites, notes: imported.notes, ..Report::default() };
    global.format.show(&report, |report| terminal::account(report, &summary))
}
