//! `gap-loop cycle` and `gap-loop run`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    cycle::Options,
    model::{condition::Condition, report::Report},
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
    /// What counts as done, such as "findings < 100 and failed == 0". The gate must pass all the same
    #[arg(long, value_name = "EXPRESSION")]
    condition: Option<Condition>,
}

pub fn run(args: Args, global: &Global, work: fn(&Project, &Options, &Progress) -> Result<Report>) -> Result<Exit> {
    let project = Project { outbox: args.outbox.map(std::path::absolute).transpose()?, ..global.project()? };
    let report =
        work(&project, &Options { base: args.base, decisions: None, condition: args.condition }, &global.progress())?;
    global.format.show(&report, terminal::judgement)
}
