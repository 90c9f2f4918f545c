//! `gap-loop baseline`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    ceremony::baseline,
    model::{text::count, verdict::GateResult},
    render::terminal,
};

pub fn run(global: &Global) -> Result<Exit> {
    let mut report = baseline::run(&global.project()?, &global.progress())?;
    let summary = match report.better.len() {
        0 if report.result == GateResult::Fail => "nothing was written to the ledger, for the reasons below".to_owned(),
        0 => "the ledger is unchanged".to_owned(),
        changed => {
            report.notes.push("Review the changes in .gap-loop, and commit them.".to_owned());
            format!("{} written to the ledger", count(changed, "claim"))
        }
    };
    global.format.show(&report, |report| terminal::account(report, &summary))
}
