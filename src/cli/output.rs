//! What every command ends with: one report in the chosen format, and an exit status.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use clap::Subcommand;

use crate::{
    host::secrets,
    model::{
        report::Report,
        verdict::{GateResult, Stop},
    },
    render::{junit::junit, markdown, terminal},
    store::problem::{Invalid, Problem},
};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Junit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Pass = 0,
    Fail = 1,
    Invalid = 2,
    Person = 3,
    Error = 4,
}

impl Exit {
    pub fn of(report: &Report) -> Self {
        match (report.stop, report.result) {
            (Some(Stop::Done | Stop::Continue), _) | (None, GateResult::Pass) => Self::Pass,
            (Some(Stop::Hitl), _) | (None, GateResult::Held) => Self::Person,
            (Some(Stop::Error), _) => Self::Error,
            (None, GateResult::Fail) => Self::Fail,
        }
    }
}

impl Format {
    /// `text` words the report for a terminal.
    pub fn show(self, report: &Report, text: impl FnOnce(&Report) -> String) -> Result<Exit> {
        let marker = report.stop.map(terminal::marker).unwrap_or_default();
        let body = match self {
            Self::Text => text(report),
            Self::Json => serde_json::to_string(report)? + "\n",
            Self::Markdown => markdown::comment(report).trim_end().to_owned() + "\n",
            Self::Junit => junit(report)?,
        };
        print(&body)?;
        if let Some(error) = &report.error {
            let sign = if error.starts_with("error") { "" } else { "error: " };
            anstream::eprintln!("{sign}{}", terminal::defused(&secrets::redact(error)));
        }
        if matches!(self, Self::Text | Self::Markdown) {
            print(&marker)?;
        }
        Ok(Exit::of(report))
    }

    /// For a command that only has one thing to say.
    pub fn confirm(self, line: String) -> Result<Exit> {
        let report = Report { result: GateResult::Pass, better: vec![line], ..Report::default() };
        self.show(&report, |report| report.better.concat() + "\n")
    }

    pub fn fail(self, error: &anyhow::Error, is_cycle: bool) -> Exit {
        let invalid = error.downcast_ref::<Invalid>();
        let message = invalid.map_or_else(|| format!("{error:#}"), ToString::to_string);
        let report = Report { stop: is_cycle.then_some(Stop::Error), error: Some(message), ..Report::default() };
        // There is nowhere left to say that printing failed too.
        let _ = self.show(&report, |_| String::new());
        if invalid.is_some() { Exit::Invalid } else { Exit::Error }
    }
}

/// For a command line that does not parse. A script that waits for a marker or for JSON still gets it.
pub fn misuse(error: &clap::Error) -> Exit {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = words.iter().find(|word| super::Command::has_subcommand(word));
    let is_cycle = command.is_some_and(|word| word == "cycle" || word == "run");
    let is_json = words.join("=").contains("--format=json");
    let text = error.to_string();
    let Some(message) = text.strip_prefix("error: ").filter(|_| is_cycle || is_json) else { error.exit() };
    if is_json { Format::Json } else { Format::Text }.fail(&Problem::new(message.trim_end()).into(), is_cycle)
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().lock().write_all(secrets::redact(text).as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
