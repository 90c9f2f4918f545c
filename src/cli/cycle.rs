//! `gap-loop cycle` and `gap-loop run`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global, source};
use crate::{
    cycle::Options,
    model::{condition::Condition, report::Report},
    render::{progress::Progress, terminal},
    store::{overrides::Overrides, project::Project},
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
    /// A goal to work on beside the ledger: a file, the goal in words, ticket:N or handoff:FILE
    #[arg(long, value_name = "SOURCE", default_value = "ledger")]
    state_source: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(args: Args, global: &Global, work: fn(&Project, &Options, &Progress) -> Result<Report>) -> Result<Exit> {
    if args.overrides.merging.auto_merge.is_some() {
        global.progress().say("--auto-merge acts when the work is published, so give it to `publish` too");
    }
    let project = Project {
        outbox: args.outbox.map(std::path::absolute).transpose()?,
        overrides: args.overrides,
        ..global.project()?
    };
    let sources = source::for_cycle(&project, &global.directory, &args.state_source)?;
    let report = work(
        &project,
        &Options { base: args.base, condition: args.condition, sources, ..Options::default() },
        &global.progress(),
    )?;
    global.format.show(&report, terminal::judgement)
}
