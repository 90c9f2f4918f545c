//! The command line. Each command parses, calls and prints.

mod action;
mod adjudicate;
mod approve;
mod baseline;
mod claimify;
mod cycle;
mod decide;
mod demo;
mod describe;
mod doctor;
mod drill;
mod export;
mod frontier;
mod gate;
mod import;
mod init;
mod next;
mod output;
mod pack;
mod park;
mod publish;
mod receipts;
mod replay;
mod skills;
mod source;
mod status;
mod validate;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::output::{Exit, Format};
use crate::{
    host::{container, process},
    render::progress::Progress,
    store::project::Project,
};

/// Burns down a backlog with coding agents, and lets only measurement decide what is done.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 pass, done or more to do; 1 failed; 2 bad usage, config or ledger; 3 needs a person; 4 error."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Work as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "FOLDER", default_value = ".")]
    directory: PathBuf,
    /// How to print the report
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// Show no progress
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Reuse no verdict, and keep none
    #[arg(long, global = true)]
    no_cache: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run real cycles on a small project, with no key, token or network
    Demo,
    /// Recognise the project's tools, and write a config and the workflows
    Init(init::Args),
    /// Check that a cycle can run, and say what a night can cost
    Doctor,
    /// Measure the working tree, and open a claim for each failure and draft
    Baseline,
    /// Turn a spec, a goal, an issue or a handoff into drafts, and ask about what is vague
    Claimify(claimify::Args),
    /// Take over another tool's ledger
    #[command(subcommand)]
    Import(import::Command),
    /// Share claims between repositories
    #[command(subcommand)]
    Pack(pack::Command),
    /// Show the ledger, and what the loop has done about it
    Status(status::Args),
    /// List the gaps, most valuable first
    Next(next::Args),
    /// Check the config, ledgers and prose without running anything
    Validate,
    /// Rank the functions that no probe executes, and try the goal's counterexamples
    Frontier(frontier::Args),
    /// Print run records, trajectories or the claim graph as JSON
    Export(export::Args),
    /// Show which skills each agent would be recommended
    Skills(skills::Args),
    /// Judge the working tree
    Gate(gate::Args),
    /// Test the probes of closed claims with cases whose verdict is known
    Drill(drill::Args),
    /// Show that a claim was RED before its fix and is GREEN after
    Replay(replay::Args),
    /// Check the record of verdicts and approvals
    #[command(subcommand)]
    Receipts(receipts::Command),
    /// Attempt the most valuable gaps once, and stage what the gate passes
    Cycle(cycle::Once),
    /// Run cycles until the backlog is done or needs a person
    Run(cycle::Args),
    /// Push what a cycle did, and bring the pull request and the issues up to date
    Publish(publish::Args),
    /// Show what the controller makes of the cycles on record
    Decide(decide::Args),
    /// Let the loop go on after a watchdog has halted it
    Resume,
    /// Let a held change through
    Approve(approve::Args),
    /// Discard a held change, or take back an approval
    Reject(approve::Args),
    /// Decide, defer, accept or retire a claim
    Adjudicate(adjudicate::Args),
    /// Keep agents off a gap
    Park(park::Park),
    /// Give a gap a new allowance of attempts
    Unpark(park::Unpark),
    /// Run as a GitHub Action: read the inputs and the event, and act on them
    Action,
    /// Print the JSON Schema of one of gap-loop's files
    Schema { schema: crate::store::schema::Schema },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return ExitCode::from(output::misuse(&error) as u8),
    };
    let is_cycle = matches!(command, Command::Cycle(_) | Command::Run(_));
    if matches!(command, Command::Action) && container::is_first_process_as_root() {
        return container::run_unprivileged().unwrap_or_else(|error| global.format.fail(&error, false) as u8).into();
    }
    let exit = process::supervise().and_then(|()| dispatch(command, &global));
    ExitCode::from(exit.unwrap_or_else(|error| global.format.fail(&error, is_cycle)) as u8)
}

fn dispatch(command: Command, global: &Global) -> Result<Exit> {
    match command {
        Command::Demo => demo::run(global),
        Command::Init(args) => init::run(args, global),
        Command::Doctor => doctor::run(global),
        Command::Schema { schema } => describe::schema(schema),
        Command::Completions { shell } => describe::completions(shell),
        Command::Baseline => baseline::run(global),
        Command::Claimify(args) => claimify::run(&args, global),
        Command::Import(command) => import::run(command, global),
        Command::Pack(command) => pack::run(command, global),
        Command::Status(args) => status::run(&args, global),
        Command::Next(args) => next::run(&args, global),
        Command::Validate => validate::run(global),
        Command::Frontier(args) => frontier::run(&args, global),
        Command::Export(args) => export::run(&args, global),
        Command::Skills(args) => skills::run(&args, global),
        Command::Gate(args) => gate::run(args, global),
        Command::Drill(args) => drill::run(args, global),
        Command::Replay(args) => replay::run(&args, global),
        Command::Receipts(command) => receipts::run(&command, global),
        Command::Cycle(args) => cycle::once(args, global),
        Command::Run(args) => cycle::until_stop(args, global),
        Command::Publish(args) => publish::run(args, global),
        Command::Decide(args) => decide::run(&args, global),
        Command::Resume => decide::resume(global),
        Command::Approve(args) => approve::approve(args, global),
        Command::Reject(args) => approve::reject(args, global),
        Command::Adjudicate(args) => adjudicate::run(&args, global),
        Command::Park(args) => park::park(&args, global),
        Command::Unpark(args) => park::unpark(&args, global),
        Command::Action => action::run(global),
    }
}

impl Global {
    fn project(&self) -> Result<Project> {
        Ok(Project { caches: !self.no_cache, ..Project::find(&self.directory)? })
    }

    fn progress(&self) -> Progress {
        if self.quiet { Progress::default() } else { Progress::on_stderr() }
    }
}
