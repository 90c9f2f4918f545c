//! The one comment on a pull request.
//!
//! A cycle and the gate both write it, so it shows nothing that only one of them knows, and nothing
//! that changes from run to run: then neither rewrites what the other wrote.

use std::collections::BTreeSet;

use super::{
    escape::{block, code, text},
    page::{Page, Room, folded, lines, list, table},
    score,
};
use crate::{
    model::{
        objection::{Held, Objection},
        reading::Counts,
        report::{Refusal, Report, SuiteKind, SuiteRow},
        text::count,
        verdict::GateResult,
    },
    render::headline::headline,
};

const SHORT: Room = Room { items: 15, bytes: 3_500 };

pub fn comment(report: &Report) -> String {
    let mut page = Page::default();
    let sign = match report.result {
        GateResult::Pass => "✅",
        GateResult::Held => "✋",
        GateResult::Fail => "❌",
    };
    page.push(format!("## {sign} gap-loop: {}", verdict(report)));
    page.push(format!("**{}**", headline(report)));
    if let Some(error) = &report.error {
        page.section("gap-loop could not do its job", block("text", error, 2_000));
    }
    page.section("Worse", worse(&report.worse));
    let room = Room { items: 10, bytes: 12_000 };
    page.section("Held for a maintainer", lines(report.held.iter().map(held), room).trim_end().to_owned());
    page.section("Better", list(report.better.iter().map(|line| text(line, 200)), Room { items: 8, ..SHORT }));
    if let Some(score) = &report.score {
        score::breakdown(&mut page, score);
    }
    page.folded(&format!("{} that the gate refused", count(report.refused.len(), "change")), refusals(report));
    let inherited = list(report.inherited.iter().map(objection), SHORT);
    page.folded(&format!("{} that the base has too", count(report.inherited.len(), "fault")), inherited);
    page.folded(&format!("{} flaky", report.flaky.len()), list(report.flaky.iter().map(code), SHORT));
    page.folded("Suites", suites(report));
    page.finish()
}

/// The gate's result in a few words.
pub fn verdict(report: &Report) -> &'static str {
    match report.result {
        GateResult::Pass => "pass",
        GateResult::Held => "held for a maintainer",
        GateResult::Fail => "fail",
    }
}

/// Each objection, with the remedy under the first of each rule and the output of the first few.
fn worse(objections: &[Objection]) -> String {
    let mut explained = BTreeSet::new();
    let items = objections.iter().enumerate().map(|(at, one)| {
        let mut item = objection(one);
        if explained.insert(one.rule) {
            item += &format!("<br>*{}*", one.rule.remedy());
        }
        if at < 5 && !one.output.trim().is_empty() {
            item += &format!("\n{}\n", folded("Output", &block("text", &one.output, 1_200)));
        }
        item
    });
    list(items, Room { items: 25, bytes: 16_000 }).trim_end().to_owned()
}

fn held(held: &Held) -> String {
    let reasons = list(held.reasons.iter().map(objection), SHORT);
    let command = block("text", &format!("/gap-loop approve {}", held.digest), 100);
    format!("{reasons}\n\nTo let it through, someone with write access comments:\n\n{command}\n")
}

fn objection(objection: &Objection) -> String {
    let place = objection.place.as_ref().filter(|place| !objection.message.contains(&place.to_string()));
    let place = place.map(|place| format!(" at {}", code(place))).unwrap_or_default();
    format!("**{}**: {}{place}", objection.rule, text(&objection.message, 300))
}

pub(super) fn refusals(report: &Report) -> String {
    let item = |refusal: &Refusal| {
        let why = list(refusal.objections.iter().map(objection), Room { items: 3, ..SHORT });
        format!("{}, by {}\n{why}", code(&refusal.claim), text(&refusal.by, 60))
    };
    list(report.refused.iter().map(item), SHORT)
}

pub(super) fn suites(report: &Report) -> String {
    let row = |suite: &SuiteRow| {
        let now = match &suite.reason {
            _ if !suite.broken => counts(suite.kind, &suite.counts),
            Some(reason) => format!("BROKEN: {}", text(reason, 200)),
            None => "BROKEN".to_owned(),
        };
        [code(&suite.name), suite.before.map_or("not measured".to_owned(), |before| counts(suite.kind, &before)), now]
    };
    table(["Suite", "Base", "Now"], report.suites.iter().map(row), SHORT)
}

fn counts(kind: SuiteKind, counts: &Counts) -> String {
    if kind == SuiteKind::Findings {
        return count(counts.findings, "finding");
    }
    let others = [(counts.failed, "failed"), (counts.skipped, "skipped"), (counts.flaky, "flaky")];
    let others: String = others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!(", {n} {what}")).collect();
    format!("{} passed{others}", counts.passed)
}
