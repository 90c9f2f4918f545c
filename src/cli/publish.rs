//! `gap-loop publish`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    github::{Client, runner},
    model::report::Report,
    publish::{self, Hub, Outcome, Threads, branches::origin},
    render::terminal,
    store::{
        outbox::Outbox,
        overrides::{Merging, Overrides},
        problem::Problem,
        project::Project,
    },
};

#[derive(clap::Args)]
#[command(after_help = "It reads GITHUB_REPOSITORY and GITHUB_TOKEN, and GITHUB_SERVER_URL for an Enterprise server.")]
pub struct Args {
    /// Take the outbox from this folder, not from inside .git
    #[arg(long, value_name = "FOLDER")]
    outbox: Option<PathBuf>,
    /// The branch that the cycle worked from, if not the default branch
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Print each write instead of making it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    merging: Merging,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (project, hub) = (
        Project { overrides: Overrides { merging: args.merging, ..Overrides::default() }, ..global.project()? },
        hub(args.dry_run)?,
    );
    let outbox = Outbox::read(&args.outbox.map_or_else(|| project.outbox(), Ok)?)?;
    let remote = origin(&project.repo, &hub.client.site);
    let base = args.base.as_deref();
    let outcome = publish::run(&hub, &project, &remote, &outbox, base, Threads::ours(&hub, base)?)?;
    let said = match outcome {
        _ if args.dry_run => format!("{}Nothing was written.", withheld(&hub.client)),
        Outcome::Published { pull: Some(number) } => hub.client.site.page(&format!("pull/{number}")),
        Outcome::Published { pull: None } => "No pull request is open.".to_owned(),
        Outcome::Overtaken => "The staging branch was not moved.".to_owned(),
    };
    let is_overtaken = matches!(outcome, Outcome::Overtaken);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        hub.troubles().into_iter().partition(|trouble| trouble.fails || is_overtaken);
    let error = errors.into_iter().map(|trouble| trouble.message).reduce(|a, b| format!("{a}\n{b}"));
    let notes = warnings.into_iter().map(|trouble| trouble.message).chain([said]).collect();
    let report = Report { stop: None, error, notes, ..outbox.report };
    global.format.show(&report, |report| terminal::defused(&report.notes.join("\n")) + "\n")?;
    Ok(if report.error.is_some() { Exit::Error } else { Exit::Pass })
}

/// The repository and token that the environment names.
pub fn hub(dry_run: bool) -> Result<Hub> {
    Ok(Hub::new(Client::new(runner::site().map_err(misuse)?, dry_run)?))
}

pub fn misuse(error: anyhow::Error) -> anyhow::Error {
    Problem::new(format!("{error:#}")).into()
}

/// The writes that a dry run did not make.
pub fn withheld(client: &Client) -> String {
    client.withheld().iter().map(|write| format!("Would {}\n\n", write.trim_end())).collect()
}
