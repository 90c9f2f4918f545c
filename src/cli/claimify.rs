//! `gap-loop claimify`.

use anyhow::Result;

use super::{Exit, Global, source};
use crate::{
    ceremony::claimify,
    render::drafts,
    store::{drafts::SUITE, problem::Problem},
};

#[derive(clap::Args)]
pub struct Args {
    /// A file, the goal in words, ticket:N, handoff:FILE, or - for standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// The suite that gets the drafts. It is added to the config if it is new
    #[arg(long, value_name = "NAME", default_value = SUITE)]
    suite: String,
    /// Make the drafts parts of this gap, which then waits for them
    #[arg(long, value_name = "CLAIM")]
    parent: Option<String>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let specs = source::read(&project, &global.directory, &args.sources)?;
    if specs.is_empty() {
        return Err(Problem::new("the ledger holds claims already").help("`gap-loop status` lists them").into());
    }
    global.format.show(&claimify::run(&project, &specs, &args.suite, args.parent.as_deref())?, drafts::admission)
}
