//! `gap-loop gate`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    gate::command::{self, Options},
    model::share::{Part, Share},
    render::terminal,
    store::project::Project,
};

#[derive(clap::Args)]
pub struct Args {
    /// Compare with the commit at which the working tree left this branch or commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Add the rules for machine-written changes
    #[arg(long)]
    strict: bool,
    /// Measure only this share of the checks, balanced by recorded times, and judge nothing
    #[arg(long, value_name = "I/N", group = "part")]
    shard: Option<Share>,
    /// Judge what the shards measured. It fails if one is missing
    #[arg(long, group = "part")]
    merge: bool,
    /// The folder for the shards' results, if not inside .git
    #[arg(long, value_name = "FOLDER", requires = "part")]
    outbox: Option<PathBuf>,
}

pub fn run(Args { base, strict, shard, merge, outbox }: Args, global: &Global) -> Result<Exit> {
    let project = Project { outbox: outbox.map(std::path::absolute).transpose()?, ..global.project()? };
    let part = Part::new(shard, merge);
    let report = command::run(&project, &Options { base, strict, part, decisions: None }, &global.progress())?;
    match shard {
        Some(_) => global.format.confirm(report.better.concat()),
        None => global.format.show(&report, terminal::judgement),
    }
}
