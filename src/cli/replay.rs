//! `gap-loop replay`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{ceremony::replay, render::terminal};

#[derive(clap::Args)]
pub struct Args {
    claim: String,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let report = replay::run(&global.project()?, &args.claim, &global.progress())?;
    global.format.show(&report, |report| {
        terminal::account(report, &format!("{}, measured before and after its fix", args.claim))
    })
}
