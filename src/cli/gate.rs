//! `gap-loop gate`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{gate::command, render::terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Compare with the commit at which the working tree left this branch or commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Add the rules for machine-written changes
    #[arg(long)]
    strict: bool,
}

pub fn run(Args { base, strict }: Args, global: &Global) -> Result<Exit> {
    let report =
        command::run(&global.project()?, &command::Options { base, strict, decisions: None }, &global.progress())?;
    global.format.show(&report, terminal::judgement)
}
