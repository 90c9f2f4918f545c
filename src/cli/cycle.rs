//! `gap-loop cycle` and `gap-loop run`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    cycle::Options,
    model::report::Report,
    render::{progress::Progress, terminal},
    store::project::Project,
};

#[derive(clap::Args)]
pub struct Args {
    /// Work from this branch, not the default branch
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Leave the outbox in this folder, not inside .git
    #[arg(long, value_name = "FOLDER")]
    outbox: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global, work: fn(&Project, &Options, &Progress) -> Result<Report>) -> Result<Exit> {
    let project = Project { outbox: args.outbox.map(std::path::absolute).transpose()?, ..global.project()? };
    let report = work(&project, &Options { base: args.base, decisions: None }, &global.progress())?;
    global.format.show(&report, terminal::judgement)
}
