//! The controller's verdict, the run records, completeness and fidelity, for a terminal.

use super::terminal::{MOST, plain};
use crate::model::{
    controller::Course,
    goal::{Fate, Uncovered},
    record::RunRecord,
    report::{Report, Spend},
    role::Role,
    text::count,
};

const SHOWN_CYCLES: usize = 10;

pub fn decision(report: &Report) -> String {
    let mut text = report.course.as_ref().map(|course| plain(&course.to_string()) + "\n").unwrap_or_default();
    let Some(RunRecord { cycle, measures: now, .. }) = report.runs.last() else {
        return text + "No cycle is on record.\n";
    };
    let or_not = |value: Option<usize>| value.map_or("not measured".to_owned(), |value| value.to_string());
    text += &format!("\nAfter cycle {cycle}: gate {}, score {:.2}\n", now.gate, now.score);
    text += &format!("  open {}, closed {}, parked {}, drafts {}\n", now.open, now.closed, now.parked, now.drafts);
    text +=
        &format!("  failed {}, findings {}, unsound {}, hard {}\n", now.failed, now.findings, now.unsound, now.hard);
    text += &format!("  uncovered {}, divergent {}\n", or_not(now.uncovered), or_not(now.divergent));
    if matches!(report.course, Some(Course::Halt { .. })) {
        text += "\nTo go on: gap-loop resume\n";
    }
    text
}

/// Close rate, attempts and cost: in all, and for each of the latest cycles.
pub fn trend(runs: &[RunRecord]) -> String {
    if runs.is_empty() {
        return String::new();
    }
    let (mut attempts, mut closing, mut closed, mut spend) = (0, 0, 0, Spend::default());
    for run in runs {
        // Writing a probe is not meant to close anything.
        attempts += run.attempts.iter().filter(|tried| !tried.by.starts_with(&Role::Prober.to_string())).count();
        closing += run.attempts.iter().filter(|tried| tried.progressed && run.closed.contains(&tried.claim)).count();
        closed += run.closed.len();
        spend += run.spend;
    }
    let rate = (100 * closing).checked_div(attempts).map(|rate| format!(", close rate {rate}%")).unwrap_or_default();
    let (cycles, attempts) = (count(runs.len(), "cycle"), count(attempts, "attempt"));
    let mut text = format!("\n{cycles}: {closed} closed, {attempts}{rate}, {spend}\n");
    text += "  cycle  date        closed  attempts  open  cost\n";
    for run in &runs[runs.len().saturating_sub(SHOWN_CYCLES)..] {
        let (date, closed, attempts) = (run.at.strftime("%F"), run.closed.len(), run.attempts.len());
        text +=
            &format!("  {:5}  {date}  {closed:6}  {attempts:8}  {:4}  {}\n", run.cycle, run.measures.open, run.spend);
    }
    text
}

fn completeness(report: &Report) -> String {
    let said = report.frontier.as_ref().map(|found| match &found.broken {
        Some(why) => format!("BROKEN: {}", plain(why)),
        None => {
            let (open, all) = (found.open().count(), count(found.functions, "function"));
            format!("{open} of {all} uncovered, {} deferred", found.uncovered.len() - open)
        }
    });
    format!("Completeness: {}\n", said.as_deref().unwrap_or("not measured"))
}

fn fidelity(report: &Report) -> String {
    let refused = report.counterexamples.iter().filter(|one| one.fate == Fate::Refused).count();
    match report.counterexamples.len() {
        0 => "Fidelity: not measured\n".to_owned(),
        all => format!("Fidelity: {refused} of {} refused\n", count(all, "counterexample")),
    }
}

/// The end of a cycle's report.
pub fn ending(report: &Report) -> String {
    let lines = |course: &Course| {
        format!("\n{}{}Controller: {}\n", completeness(report), fidelity(report), plain(&course.to_string()))
    };
    report.course.as_ref().map(lines).unwrap_or_default()
}

pub fn frontier(report: &Report) -> String {
    let mut text = completeness(report);
    let mut functions: Vec<&Uncovered> = report.frontier.iter().flat_map(|found| &found.uncovered).collect();
    functions.sort_by_key(|function| function.deferred.is_some());
    for Uncovered { id, place, lines, deferred } in functions.iter().take(MOST) {
        let why = deferred.as_ref().map(|why| format!(", deferred: {}", plain(why))).unwrap_or_default();
        text += &format!("  {:>9}  {} (line {}){why}\n", count(*lines, "line"), plain(id), place.line.unwrap_or(1));
    }
    if functions.len() > MOST {
        text += &format!("  and {} more, which --format json lists\n", functions.len() - MOST);
    }
    text += &fidelity(report);
    for one in report.counterexamples.iter().filter(|one| one.fate != Fate::Refused) {
        let fate = if one.fate == Fate::Accepted { "is accepted" } else { "is BROKEN" };
        text += &format!("  {} {fate}: {}\n", plain(&one.name), plain(&one.detail));
    }
    text
}
