//! `gap-loop doctor`.

use anstyle::AnsiColor;
use anyhow::Result;

use super::{Exit, Global};
use crate::{
    ceremony::doctor::{self, Check, Health},
    model::{report::Report, text::count, verdict::GateResult},
    render::terminal,
};

pub fn run(global: &Global) -> Result<Exit> {
    let checks = doctor::run(&global.project()?, &global.progress())?;
    let with = |health| checks.iter().filter(move |check| check.health == health);
    let (problems, doubts) = (with(Health::Bad).count(), with(Health::Doubtful).count());
    let needs_a_look = with(Health::Bad).chain(with(Health::Doubtful));
    let report = Report {
        result: if problems == 0 { GateResult::Pass } else { GateResult::Fail },
        better: with(Health::Good).map(|check| format!("{}: {}", check.topic, check.finding)).collect(),
        notes: needs_a_look
            .map(|check| format!("{} {}: {}; {}", label(check.health).0, check.topic, check.finding, check.remedy))
            .collect(),
        ..Report::default()
    };
    let lines: String = checks.iter().map(line).collect();
    global.format.show(&report, |_| format!("{lines}\n{}, {}\n", count(problems, "problem"), count(doubts, "note")))
}

fn label(health: Health) -> (&'static str, AnsiColor) {
    match health {
        Health::Good => ("ok", AnsiColor::Green),
        Health::Doubtful => ("note", AnsiColor::Yellow),
        Health::Bad => ("FAIL", AnsiColor::Red),
    }
}

fn line(Check { topic, health, finding, remedy }: &Check) -> String {
    let (word, colour) = label(*health);
    let style = colour.on_default();
    let said = if remedy.is_empty() { finding.clone() } else { format!("{finding}\n→ {remedy}") };
    format!(
        "{style}{word:<4}{style:#}  {topic:<9}  {}\n",
        terminal::defused(&said).replace('\n', &format!("\n{:17}", ""))
    )
}
