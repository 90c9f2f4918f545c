//! `gap-loop action`: reads the inputs and the event, runs one command, and tells the runner.

mod comment;
mod converge;
mod gate;
mod inputs;

use std::path::Path;

use anyhow::Result;

use self::inputs::{Command, Inputs};
use super::{Exit, Format, Global, output::print};
use crate::{
    github::{
        event::Event,
        runner::{self, Log},
    },
    model::{report::Report, share::Part, verdict::Stop},
    publish::{Hub, Trouble},
    render::{headline::headline, markdown::check, terminal},
    store::{
        problem::{Invalid, Problem},
        project::Project,
    },
};

/// The runner shows no more of one level.
const MOST_ANNOTATIONS: usize = 10;

/// What each command works with.
struct Step {
    inputs: Inputs,
    hub: Hub,
}

impl Step {
    fn project(&self) -> Result<Project> {
        Ok(Project {
            caches: self.inputs.cache,
            overrides: self.inputs.overrides.clone(),
            ..Project::find(&self.inputs.working_directory)?
        })
    }
}

pub fn run(global: &Global) -> Result<Exit> {
    // The inputs' paths are from the workspace, which is where the runner starts an action.
    std::env::set_current_dir(&global.directory)?;
    let log = Log::open();
    Ok(act(&log).unwrap_or_else(|error| {
        complain(&log, &message(&error), true);
        if error.is::<Invalid>() { Exit::Invalid } else { Exit::Error }
    }))
}

fn act(log: &Log) -> Result<Exit> {
    let (inputs, event) = (Inputs::read()?, runner::event().map_err(super::publish::misuse)?);
    let step = Step { hub: super::publish::hub(inputs.dry_run)?, inputs };
    let command = step.inputs.command.on(&event);
    let (is_gate, is_cycle) = (command == Command::Gate, matches!(command, Command::Cycle | Command::Publish));
    let ended = match (command, &event) {
        (Command::Cycle, _) => converge::cycle(&step, step.inputs.command == Command::Auto).map(Some),
        (Command::Publish, _) => converge::publish(&step).map(Some),
        (_, Event::Ignored) => print("This event asks nothing of gap-loop.\n").map(|()| None),
        (Command::Comment, Event::Comment(new)) => comment::run(&step, new).map(|()| None),
        (Command::Comment, _) => Err(Problem::new("the `comment` command needs an issue_comment event").into()),
        (Command::Auto | Command::Gate, _) => gate::run(&step, &event).map(Some),
    };

    print(&super::publish::withheld(&step.hub.client))?;
    let mut failed = false;
    for Trouble { message, fails } in step.hub.troubles() {
        // The gate's verdict stands without a write, which a fork's token never has.
        complain(log, &message, fails && !is_gate);
        failed |= fails && !is_gate;
    }
    if is_cycle && ended.is_err() {
        runner::set_output("stop", &Stop::Error.to_string())?;
    }
    let Some(mut report) = ended? else { return Ok(if failed { Exit::Error } else { Exit::Pass }) };
    let part = if is_gate { step.inputs.shard } else { step.inputs.lane };
    if matches!(part, Part::Share(_)) && command != Command::Publish && report.error.is_none() {
        return Format::Text.confirm(report.better.concat());
    } else if failed {
        report.stop = Some(Stop::Error);
    }
    tell_runner(log, &step, &report, is_gate)?;
    Ok(match Format::Text.show(&report, terminal::judgement)? {
        // A cycle that needs a person has done its job. And what was pushed has nobody left to wait for.
        Exit::Person if is_cycle || matches!(&event, Event::Push(push) if push.is_to_default_branch()) => Exit::Pass,
        exit => exit,
    })
}

fn tell_runner(log: &Log, step: &Step, report: &Report, is_gate: bool) -> Result<()> {
    if let Some(error) = &report.error {
        log.annotate("error", "gap-loop", None, error);
    }
    for (fails, level) in [(true, "error"), (false, "warning")].into_iter().filter(|_| is_gate) {
        for remark in check::remarks(report).filter(|remark| remark.fails == fails).take(MOST_ANNOTATIONS) {
            log.annotate(level, &remark.title, remark.place, &remark.message);
        }
    }
    runner::add_summary(&check::summary(report))?;
    runner::set_output("result", &report.result.to_string())?;
    runner::set_output("headline", &headline(report))?;
    report.stop.map_or(Ok(()), |stop| runner::set_output("stop", &stop.to_string()))?;
    report.score.as_ref().map_or(Ok(()), |score| runner::set_output("score", &format!("{:.2}", score.value)))?;
    let path = step.project()?.private_dir()?.join("report.json");
    std::fs::write(&path, serde_json::to_vec(report)?)?;
    set_path("report", &path)
}

/// A container's paths mean nothing on the runner, unless they are from the workspace.
fn set_path(output: &str, path: &Path) -> Result<()> {
    runner::set_output(output, &path.strip_prefix(std::env::current_dir()?).unwrap_or(path).to_string_lossy())
}

/// Secrets go before anything is escaped or cut short, which would hide one from a later look.
fn redacted(report: &Report) -> Result<Report> {
    let mut json = serde_json::to_value(report)?;
    crate::host::secrets::redact_json(&mut json);
    Ok(serde_json::from_value(json)?)
}

fn message(error: &anyhow::Error) -> String {
    let message = error.downcast_ref::<Invalid>().map_or_else(|| format!("{error:#}"), ToString::to_string);
    crate::host::secrets::redact(&message).into_owned()
}

fn complain(log: &Log, message: &str, fails: bool) {
    log.annotate(if fails { "error" } else { "warning" }, "gap-loop", None, message);
    // The log has it already.
    let _ = runner::add_summary(&check::problem(message));
}
