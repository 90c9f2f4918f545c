//! Fidelity: tries the goal's counterexamples, none of which may ever be accepted.

use anyhow::Result;

use crate::{
    host::process::Exit,
    model::{
        goal::{Counterexample, Fate},
        text::{clip, last_lines, one_line},
    },
    probe::{Bench, Subject, task::Stage},
    store::config::Suite,
};

/// Empty if the config has none.
pub fn measure(bench: &Bench, subject: &Subject) -> Result<Vec<Counterexample>> {
    let all = &subject.rules.config.counterexamples;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let tried = bench.with_all(subject, |stage| all.iter().map(|(name, line)| offer(stage, name, line)).collect())?;
    Ok(tried.unwrap_or_else(|run| {
        all.keys().map(|name| Counterexample { name: name.clone(), fate: Fate::Broken, detail: run.detail() }).collect()
    }))
}

fn offer(stage: &Stage, name: &str, line: &str) -> Result<Counterexample> {
    let timeout = Suite::default().probe_timeout();
    let ended = stage.site.shell(line, &stage.rules.prefix, Vec::new(), timeout, &stage.sandbox)?;
    let fate = match ended.exit {
        Exit::Code(0) => Fate::Accepted,
        Exit::Code(1..=123) => Fate::Refused,
        _ => Fate::Broken,
    };
    // What a command prints may differ each time, and a ticket should not.
    let said = if fate == Fate::Broken { clip(&one_line(&last_lines(&ended.output, 1)), 200) } else { String::new() };
    let detail = format!("`{}` ended with {} {said}", clip(&one_line(line), 200), ended.exit).trim_end().to_owned();
    Ok(Counterexample { name: name.to_owned(), fate, detail })
}
