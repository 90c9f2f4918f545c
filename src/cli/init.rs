//! `gap-loop init`.

use anyhow::Result;
use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, RangedI64ValueParser},
};

use super::{Exit, Global};
use crate::{
    agent::Preset,
    ceremony::{
        claimify,
        init::{self, Options, Suite},
    },
    model::{report::Report, share::Share, verdict::GateResult},
    render::drafts::list,
    store::{
        address::{Address, UNPUBLISHED},
        agents::PresetName,
        drafts::SUITE,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Add a suite for any other tool, such as 'tests=make test' or 'lint:lines=flake8'
    #[arg(long = "suite", value_name = "NAME[:FORMAT]=COMMAND")]
    suites: Vec<Suite>,
    /// The agent that works on the gaps
    #[arg(long, default_value = "claude", value_parser = agents())]
    agent: String,
    /// Where the workflows find gap-loop's action, such as in your own copy of its repository
    #[arg(long, value_name = "OWNER/NAME@REF")]
    action: Option<Address>,
    /// Also make a draft of each promise in the README
    #[arg(long)]
    from_repo: bool,
    /// Spread the gate's checks over this many jobs
    #[arg(long, value_name = "N", value_parser = jobs())]
    shards: Option<u16>,
    /// Spread a cycle's attempts over this many jobs
    #[arg(long, value_name = "N", value_parser = jobs())]
    lanes: Option<u16>,
}

fn jobs() -> RangedI64ValueParser<u16> {
    RangedI64ValueParser::new().range(2..=Share::MOST as i64)
}

fn agents() -> PossibleValuesParser {
    PossibleValuesParser::new(
        PresetName::value_variants().iter().filter_map(ValueEnum::to_possible_value).chain(["none".into()]),
    )
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let agent = PresetName::from_str(&args.agent, false).ok();
    let options = Options {
        suites: args.suites,
        agent,
        from_repo: args.from_repo,
        action: args.action.unwrap_or_else(Address::own),
        shards: args.shards,
        lanes: args.lanes,
    };
    let outcome = init::run(&global.directory, &options)?;

    let line = |(path, is_new): &(String, bool)| format!("{} {path}", if *is_new { "wrote" } else { "kept " });
    let wrote = |end: &str| outcome.files.iter().any(|(path, is_new)| *is_new && path.ends_with(end));
    let (mut notes, mut drafts) = (Vec::new(), Vec::new());
    match outcome.promises.clone() {
        Some(spec) if spec.requirements.is_empty() => {
            notes.push(format!("{} promises nothing that a probe could check.", spec.name))
        }
        Some(spec) => {
            let made = claimify::run(&global.project()?, &[spec], SUITE, None)?;
            notes.push(format!(
                "{}\nDelete those that you do not mean, since a cycle has a probe written for each.",
                made.notes.join("\n")
            ));
            drafts = made.drafts;
        }
        None => {}
    }
    if !wrote("config.yaml") && !options.suites.is_empty() {
        notes.push("The config was there already, so add your suite to it by hand.".to_owned());
    }
    for (flag, count, file) in [("shards", args.shards, "gate"), ("lanes", args.lanes, "converge")] {
        let file = format!("gap-loop-{file}.yml");
        if count.is_some() && !wrote(&file) {
            notes.push(format!("{file} was there already. For --{flag} to take effect, delete it and run this again."));
        }
    }
    if wrote(".yml") && !options.action.is_published() {
        notes.push(format!(
            "gap-loop has no public address yet. In the workflows, replace {UNPUBLISHED} and its tag\n\
             with your own copy of its repository. `init --action OWNER/NAME@REF` does so from the start."
        ));
    }
    let secret = agent.map(|agent| format!("add the secret {}, and ", Preset::of(agent).keys[0])).unwrap_or_default();
    notes.push(format!(
        "Next:\n  gap-loop baseline    measures the project, and opens a claim for each failure\n  \
         git add -A && git commit\n  gap-loop doctor      checks that a cycle can run\n\n\
         On GitHub, {secret}let Actions create pull requests (Settings > Actions)."
    ));
    let report = Report {
        result: GateResult::Pass,
        better: outcome.files.iter().map(line).collect(),
        notes,
        drafts,
        ..Report::default()
    };
    let found =
        if outcome.tools.is_empty() { String::new() } else { format!("Found {}.\n\n", outcome.tools.join(", ")) };
    global.format.show(&report, |report| {
        format!("{found}{}\n{}\n{}\n", report.better.join("\n"), list(&report.drafts), report.notes.join("\n\n"))
    })
}
