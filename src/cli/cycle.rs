//! `gap-loop cycle` and `gap-loop run`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global, source};
use crate::{
    cycle::{self, Options},
    model::{
        condition::Condition,
        report::Report,
        share::{Part, Share},
    },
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

// Only a single cycle can be spread over jobs.
#[derive(clap::Args)]
pub struct Once {
    #[command(flatten)]
    args: Args,
    /// Attempt only this share of the gaps, stage nothing, and leave the work in .git/gap-loop/lanes
    #[arg(long, value_name = "I/N", conflicts_with_all = ["land", "outbox"])]
    lane: Option<Share>,
    /// Gate and stage what the lanes left, then finish the cycle
    #[arg(long)]
    land: bool,
}

pub fn once(Once { args, lane, land }: Once, global: &Global) -> Result<Exit> {
    match run(args, Part::new(lane, land), global, cycle::once)? {
        report if lane.is_some() && report.error.is_none() => global.format.confirm(report.better.concat()),
        report => global.format.show(&report, terminal::judgement),
    }
}

pub fn until_stop(args: Args, global: &Global) -> Result<Exit> {
    global.format.show(&run(args, Part::Whole, global, cycle::until_stop)?, terminal::judgement)
}

fn run(
    args: Args,
    part: Part,
    global: &Global,
    work: fn(&Project, &Options, &Progress) -> Result<Report>,
) -> Result<Report> {
    if args.overrides.merging.auto_merge.is_some() {
        global.progress().say("--auto-merge acts when the work is published, so give it to `publish` too");
    }
    let project = Project {
        outbox: args.outbox.map(std::path::absolute).transpose()?,
        overrides: args.overrides,
        ..global.project()?
    };
    let sources = source::for_cycle(&project, &global.directory, &args.state_source)?;
    work(
        &project,
        &Options { base: args.base, condition: args.condition, sources, part, ..Options::default() },
        &global.progress(),
    )
}
