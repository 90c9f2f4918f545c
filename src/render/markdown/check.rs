//! The check run, the commit status, the annotations and the step summary.

use super::{
    comment,
    dashboard::outlook,
    escape::{block, text},
    page::{Page, Room, list},
    verdict,
};
use crate::{
    model::{objection::Objection, reading::Place, report::Report, text::clip},
    render::headline::headline,
};

/// It fits a commit status, which takes 140 characters.
pub fn title(report: &Report) -> String {
    clip(&format!("{}: {}", verdict(report), headline(report)), 140)
}

/// A remark on a line. It is shown as plain text.
pub struct Remark<'a> {
    /// False for what only holds the gate.
    pub fails: bool,
    pub place: Option<&'a Place>,
    pub title: String,
    pub message: String,
}

/// What fails the gate, then what holds it.
pub fn remarks(report: &Report) -> impl Iterator<Item = Remark<'_>> {
    fn remark<'a>(objection: &'a Objection, fails: bool, remedy: &str) -> Remark<'a> {
        let message = format!("{}\n{remedy}\n\n{}", clip(&objection.message, 500), clip(&objection.output, 1_500));
        Remark {
            fails,
            place: objection.place.as_ref().filter(|place| !place.path.is_empty()),
            title: format!("gap-loop: {}", objection.rule),
            message: message.trim_end().to_owned(),
        }
    }
    let held = report.held.iter().flat_map(|held| {
        let remedy = format!("Someone with write access can comment: /gap-loop approve {}", held.digest);
        held.reasons.iter().map(move |reason| remark(reason, false, &remedy))
    });
    report.worse.iter().map(|objection| remark(objection, true, objection.rule.remedy())).chain(held)
}

/// The comment, and what only this run knows.
pub fn summary(report: &Report) -> String {
    let mut page = Page::default();
    if let Some(stop) = report.stop {
        page.push(format!("**{stop}.** {}", outlook(report.stop)));
    }
    if let Some(cycle) = &report.cycle {
        page.push(format!("This cycle: {} staged, {} refused, {}.", cycle.staged, cycle.refused, cycle.spend));
    }
    let room = Room { items: 30, bytes: 12_000 };
    let waiting = report.tickets.iter().map(|t| format!("**{}**: {}", text(&t.title, 120), text(&t.reason, 300)));
    let mut after = Page::default();
    after.section("Needs a person", list(waiting, room));
    after.section("Notes", list(report.notes.iter().map(|note| text(note, 500)), room));
    [page.finish(), comment(report), after.finish()].join("\n").trim().to_owned() + "\n\n"
}

/// What stopped gap-loop, or kept it from writing something.
pub fn problem(message: &str) -> String {
    format!("### ⚠️ gap-loop needs attention\n\n{}\n\n", block("text", message, 4_000))
}
