//! The action's inputs. `action.yml` declares the same names and defaults.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    github::{event::Event, runner::input},
    model::{condition::Condition, share::Part},
    store::{overrides::Overrides, problem::Problem},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Auto,
    Gate,
    Cycle,
    Publish,
    Comment,
}

impl Command {
    /// What `auto` means for an event.
    pub fn on(self, event: &Event) -> Self {
        match (self, event) {
            (Self::Auto, Event::Timer) => Self::Cycle,
            (Self::Auto, Event::Comment(_)) => Self::Comment,
            (Self::Auto, _) => Self::Gate,
            (named, _) => named,
        }
    }
}

#[derive(Debug)]
pub struct Inputs {
    pub command: Command,
    pub base: Option<String>,
    pub strict: bool,
    pub shard: Part,
    pub lane: Part,
    pub cache: bool,
    pub dry_run: bool,
    pub working_directory: PathBuf,
    pub outbox: PathBuf,
    pub converge_workflow: String,
    pub gate_workflow: String,
    pub condition: Option<Condition>,
    pub state_source: Vec<String>,
    pub daily_cycles: usize,
    pub overrides: Overrides,
}

impl Inputs {
    pub fn read() -> Result<Self> {
        use Command::*;
        let commands = [("auto", Auto), ("gate", Gate), ("cycle", Cycle), ("publish", Publish), ("comment", Comment)];
        let flags = [("false", false), ("true", true)];
        let text = |name: &str, default: &str| input(name).unwrap_or_else(|| default.to_owned());
        let daily = text("daily-cycles", "0");
        Ok(Self {
            command: choice("command", &commands)?,
            base: input("base"),
            overrides: Overrides::from_inputs(input)?,
            strict: choice("strict", &flags)?,
            shard: part("shard", "merge")?,
            lane: part("lane", "land")?,
            cache: choice("cache", &[flags[1], flags[0]])?,
            dry_run: choice("dry-run", &flags)?,
            working_directory: text("working-directory", ".").into(),
            outbox: text("outbox", "gap-loop-outbox").into(),
            converge_workflow: text("converge-workflow", "gap-loop-converge.yml"),
            gate_workflow: text("gate-workflow", "gap-loop-gate.yml"),
            condition: (input("condition").map(|text| text.parse()).transpose())
                .map_err(|why| Problem::new(format!("the `condition` input: {why}")))?,
            state_source: sources(&text("state-source", "ledger")),
            daily_cycles: daily.parse().map_err(|_| {
                Problem::new(format!("the `daily-cycles` input is {daily:?}, which is not a whole number"))
            })?,
        })
    }
}

/// One source on each line, unless the lines are prose.
fn sources(text: &str) -> Vec<String> {
    let is_prose = text.lines().any(|line| line.trim().contains(char::is_whitespace));
    if is_prose { vec![text.to_owned()] } else { text.split_whitespace().map(str::to_owned).collect() }
}

/// The first choice is the default.
fn choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let Some(given) = input(name) else { return Ok(choices[0].1) };
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&given));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        Problem::new(format!("the `{name}` input cannot be {given:?}"))
            .suggest(&given, choices.iter().map(|(word, _)| *word))
    })
}

/// `last` is the word for the job that follows the matrix.
fn part(name: &str, last: &str) -> Result<Part, Problem> {
    match input(name) {
        None => Ok(Part::Whole),
        Some(word) if word.eq_ignore_ascii_case(last) => Ok(Part::Rest),
        Some(share) => share.parse().map(Part::Share).map_err(|help| {
            Problem::new(format!("the `{name}` input cannot be {share:?}")).help(format!("{help}; or `{last}`"))
        }),
    }
}
