//! What this machine has: tools, the suites' commands, the sandbox and the agents' programs.

use std::{env, process::Command, sync::Arc, time::Duration};

use anyhow::Result;

use super::Checks;
use crate::{
    agent::{Preset, install},
    host::process,
    model::{
        matrix::{Run, SuiteRun},
        reading::Reading,
        text::{count, last_lines},
    },
    probe::{Bench, Selection, Subject},
    render::progress::Progress,
    store::{config::Config, project::Project, rules::Rules},
};

/// The first with `git add --sparse`.
const OLDEST_GIT: (u32, u32) = (2, 34);

/// Whether gap-loop can measure at all.
pub fn tools(checks: &mut Checks) -> bool {
    let mut are_there = true;
    for (program, oldest) in [("git", OLDEST_GIT), ("bash", (3, 2))] {
        let (major, minor) = oldest;
        match version(program) {
            Some(found) if found >= oldest => checks.good(format!("{program} {}.{}", found.0, found.1)),
            found => {
                let fault = if found.is_some() { "is too old" } else { "is not on PATH" };
                checks.bad(format!("{program} {fault}"), format!("install {program} {major}.{minor} or later"));
                are_there = false;
            }
        }
    }
    are_there
}

fn version(program: &str) -> Option<(u32, u32)> {
    let mut command = Command::new(program);
    command.arg("--version");
    let said = String::from_utf8(process::output(command, b"", Duration::from_secs(30)).ok()?.stdout).ok()?;
    let mut numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    numbers.next().zip(numbers.next())
}

pub fn config(project: &Project, rules: &Rules, checks: &mut Checks) -> Result<()> {
    let Ok((branch, tip)) = project.base_branch(None) else {
        checks.bad("there is no default branch to work from", "make a first commit");
        return Ok(());
    };
    match project.rules_at(&project.repo.tree_of(&tip)?) {
        Ok(Some(committed)) if committed.config == rules.config => checks.good(format!("valid, and on {branch}")),
        _ => checks.doubt(
            format!("valid, but a cycle reads the config on {branch}, which is not this one"),
            format!("commit {} and merge it into {branch}", rules.home()),
        ),
    }
    Ok(())
}

pub fn suites(project: &Project, progress: &Progress, checks: &mut Checks) -> Result<()> {
    let ((tree, rules), bench) = (project.snapshot()?, Bench::open(project, "head", progress)?);
    let subject = Subject { tree, near: project.repo.resolve("HEAD"), rules: Arc::new(rules) };
    let matrix = bench.measure(&subject, &Selection::All)?;
    for (name, run) in &matrix.suites {
        match run {
            SuiteRun::Unread(run) => broken(name, run, checks),
            SuiteRun::Read(measured) => checks.good(match (measured.reading(), measured.reading().counts()) {
                (Reading::Tests(_), counts) => format!("{name}: {} passed, {} failed", counts.passed, counts.failed),
                (Reading::Findings(findings), _) => format!("{name}: {}", count(findings.len(), "finding")),
            }),
        }
    }
    for (suite, line, run) in
        matrix.harnesses.iter().flat_map(|(suite, all)| all.iter().map(move |(line, run)| (suite, line, run)))
    {
        if run.cause.is_some() {
            broken(&format!("{suite}: `{line}`"), run, checks);
        }
    }
    let (sound, unsound): (Vec<_>, Vec<_>) = matrix.probes.iter().partition(|(_, probe)| probe.run.cause.is_none());
    unsound.iter().take(10).for_each(|(claim, probe)| broken(claim.as_str(), &probe.run, checks));
    if !matrix.probes.is_empty() {
        checks.good(format!("{} of {} gave a verdict", sound.len(), count(matrix.probes.len(), "probe")));
    }

    match (checks.on("sandbox"), bench.confinement()) {
        (checks, Some(line)) if !line.contains("not confined") => checks.good(line),
        (checks, Some(line)) if !subject.rules.config.sandbox.files => {
            checks.doubt(line, "take out `sandbox.files: false`")
        }
        (checks, Some(line)) => checks.doubt(line, "run agents on Linux 5.19 or later, or in a virtual machine"),
        (_, None) => {}
    }
    Ok(())
}

fn broken(name: &str, run: &Run, checks: &mut Checks) {
    let said = |signs: &[&str]| signs.iter().any(|sign| run.output.contains(sign));
    let remedy = if said(&["command not found", "No module named", "no such command"]) {
        "install the tool on this machine, or have `setup` install it in the tree"
    } else if said(&["Permission denied", "EACCES"]) {
        "if it must write outside its tree, name the path in `sandbox.write`"
    } else {
        "try the command in a fresh clone: gap-loop's trees have no ignored files, and only the variables in `sandbox.env`"
    };
    let cause = run.cause.clone().unwrap_or_else(|| run.verdict.to_string());
    checks.bad(format!("{name}: {cause}\n{}", last_lines(&run.output, 5)).trim_end(), remedy);
}

/// Only a plain path can be looked for without a shell.
fn is_missing(program: &str, root: &std::path::Path) -> bool {
    program.contains('/') && !program.contains(['$', '~', '=', '"', '\'']) && !root.join(program).exists()
}

/// An agent that cannot run here may well be meant for the workflow alone, so nothing here is bad.
pub fn agents(config: &Config, root: &std::path::Path, checks: &mut Checks) {
    if config.agents.is_empty() {
        checks.doubt("there is none, so a cycle tries only `fix` commands", "add `agents: {main: {preset: claude}}`");
    }
    let is_set = |name: &&String| env::var_os(name).is_some_and(|value| !value.is_empty());
    for (name, agent) in &config.agents {
        let Some(preset) = agent.preset.map(Preset::of) else {
            let program = agent.command.as_deref().and_then(|command| command.split_whitespace().next());
            match agent.env.iter().find(|variable| !variable.ends_with('*') && !is_set(variable)) {
                Some(unset) => {
                    checks.doubt(format!("{name}: {unset} is not set here"), "set it, to run cycles on this machine")
                }
                None if program.is_some_and(|program| is_missing(program, root)) => checks.doubt(
                    format!("{name}: {} does not exist here", program.unwrap_or_default()),
                    "correct its `command`",
                ),
                None => checks.good(format!("{name}: a command of your own, which was not run")),
            }
            continue;
        };
        let program = &preset.program;
        match preset.keys.iter().find(is_set) {
            _ if preset.locate().is_none() && !install::is_automatic() => checks.doubt(
                format!("{name}: {program} is not installed here. A workflow installs it by itself"),
                format!("to run cycles on this machine: {}", preset.install_command()),
            ),
            Some(key) => checks.good(format!("{name}: {program}, with {key}. The key was not tried")),
            None => checks.doubt(
                format!("{name}: {program} has no key here"),
                format!("to run cycles on this machine, set {} or log in with {program}", preset.keys[0]),
            ),
        }
    }
}
