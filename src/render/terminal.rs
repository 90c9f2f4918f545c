//! Reports for a terminal. Colours are always written, and the stream that prints them strips them
//! where they do not belong.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};

use super::headline::headline;
use crate::model::{
    claim::Status,
    objection::Objection,
    report::{ClaimRow, Report, SuiteKind, SuiteRow, Ticket, TicketKind},
    score::Score,
    text::{both_ends, clip, count, one_line},
    verdict::{GateResult, Stop, Verdict},
};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Lines of a list, beyond which `--format json` has the rest.
pub(super) const MOST: usize = 50;

/// The gate's result, or a cycle's.
pub fn judgement(report: &Report) -> String {
    let mut page = Page::default();
    if !report.suites.is_empty() {
        page.verdict(report, &headline(report));
        page.list("", report.suites.iter().map(suite));
    }
    page.objections("Worse", &report.worse);
    let held = report.held.iter().map(|held| {
        let reasons: String = held.reasons.iter().map(|reason| objection(reason) + "\n").collect();
        format!("{reasons}  to let it through: {BOLD}gap-loop approve {}{BOLD:#}", held.digest)
    });
    page.list("Held for a person", held);
    let width = report.fixes.iter().map(|fix| fix.claim.as_str().len()).max().unwrap_or(0);
    let fixes = report.fixes.iter().map(|fix| {
        format!(
            "{DIM}{}{DIM:#} {:width$}  {}, by {}",
            fix.commit.short(),
            fix.claim,
            plain(&fix.evidence),
            plain(&fix.by)
        )
    });
    match report.fixes.len() {
        0 => page.list("Better", report.better.iter().map(|line| plain(line))),
        _ => page.list("Staged on gap-loop/staging", fixes),
    }
    let refused = report.refused.iter().map(|refusal| {
        let why: String = refusal.objections.iter().take(3).map(|one| format!("\n  {}", objection(one))).collect();
        format!("{}, by {}{why}", refusal.claim, refusal.by)
    });
    page.list("Refused", refused);
    page.0 += &super::drafts::list(&report.drafts);
    page.list("Needs a person", report.tickets.iter().map(ticket));
    page.list("Already so at the base", report.inherited.iter().map(objection));
    page.list("Flaky", report.flaky.iter().map(|id| plain(id)));
    report.score.iter().filter(|_| report.error.is_none()).for_each(|score| page.score(score));
    page.0 += &super::stopping::ending(report);
    page.finish(report)
}

/// What a command did, line by line, and what it could not do.
pub fn account(report: &Report, summary: &str) -> String {
    let mut page = Page::default();
    page.verdict(report, summary);
    page.list("", report.suites.iter().map(suite));
    page.list("", report.better.iter().map(|line| line.replace(char::is_control, " ")));
    page.objections("Faults", &report.worse);
    page.finish(report)
}

/// Claims as a table under a summary line.
pub fn claims(report: &Report, summary: &str, claims: &[&ClaimRow]) -> String {
    let mut page = Page(format!("{BOLD}{summary}{BOLD:#}\n"));
    let width = claims.iter().take(MOST).map(|claim| claim.id.as_str().chars().count()).max().unwrap_or(0);
    let row = |claim: &&ClaimRow| {
        let (style, status) = match claim.status {
            Status::Open if claim.parked => (YELLOW, "parked".to_owned()),
            Status::Open => (RED, claim.status.to_string()),
            Status::Closed => (GREEN, claim.status.to_string()),
            _ => (DIM, claim.status.to_string()),
        };
        let attempts = (claim.attempts > 0).then(|| count(claim.attempts, "attempt"));
        let remarks: Vec<_> =
            attempts.into_iter().chain(Some(plain(&claim.detail)).filter(|detail| !detail.is_empty())).collect();
        let remarks = if remarks.is_empty() { String::new() } else { format!(" {DIM}({}){DIM:#}", remarks.join("; ")) };
        format!(
            "{:width$}  {style}{status:8}{style:#} {:8}  {}{remarks}",
            claim.id,
            claim.severity,
            plain(&claim.title)
        )
    };
    page.list("", claims.iter().map(row));
    page.0 += &super::drafts::list(&report.drafts);
    page.list("Needs a person", report.tickets.iter().map(ticket));
    page.0 += &super::stopping::trend(&report.runs);
    page.finish(report)
}

pub fn marker(stop: Stop) -> String {
    format!("<!--ORCH-STATUS: {stop} -->\n")
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn verdict(&mut self, report: &Report, summary: &str) {
        let (style, word) = match (report.stop, report.result) {
            (Some(Stop::Error), _) => (RED, "error".to_owned()),
            (Some(Stop::Done), _) => (GREEN, "done".to_owned()),
            (Some(Stop::Continue), _) => (GREEN, "more to do".to_owned()),
            (Some(Stop::Hitl), _) => (YELLOW, "needs a person".to_owned()),
            (None, GateResult::Pass) => (GREEN, report.result.to_string()),
            (None, GateResult::Held) => (YELLOW, report.result.to_string()),
            (None, GateResult::Fail) => (RED, report.result.to_string()),
        };
        let style = style.bold();
        self.0 += &format!("{style}{word}{style:#}: {BOLD}{summary}{BOLD:#}\n");
    }

    fn list(&mut self, heading: &str, items: impl ExactSizeIterator<Item = String>) {
        let total = items.len();
        if total > 0 {
            self.0 += &if heading.is_empty() { "\n".to_owned() } else { format!("\n{BOLD}{heading}{BOLD:#}\n") };
        }
        items.take(MOST).for_each(|item| item.lines().for_each(|line| self.0 += &format!("  {line}\n")));
        if total > MOST {
            self.0 += &format!("  {DIM}and {} more, which --format json lists{DIM:#}\n", total - MOST);
        }
    }

    /// The first few show their output, and the first of each rule its remedy.
    fn objections(&mut self, heading: &str, objections: &[Objection]) {
        let mut explained = BTreeSet::new();
        let items = objections.iter().enumerate().map(|(at, one)| {
            let output: String = both_ends(if at < 5 { &one.output } else { "" }, 4)
                .into_iter()
                .map(|line| format!("\n  {DIM}| {}{DIM:#}", defused(&clip(&line.replace(char::is_control, " "), 200))))
                .collect();
            let remedy = if explained.insert(one.rule) { format!("\n  {}", one.rule.remedy()) } else { String::new() };
            objection(one) + &output + &remedy
        });
        self.list(heading, items);
    }

    fn score(&mut self, score: &Score) {
        let style = if score.is_at_threshold() { GREEN } else { YELLOW };
        self.0 += &format!(
            "\n{BOLD}Score{BOLD:#} {style}{:.2}{style:#} {DIM}(threshold {:.2}){DIM:#}\n",
            score.value, score.threshold
        );
        let part = |(dimension, value): (_, &Option<f64>)| match value {
            Some(value) => format!("{dimension} {value:.2}"),
            None => format!("{dimension} not measured"),
        };
        let (measured, not): (Vec<_>, Vec<_>) = score.dimensions.iter().partition(|(_, value)| value.is_some());
        for line in [measured, not].into_iter().filter(|line| !line.is_empty()) {
            self.0 += &format!("  {DIM}{}{DIM:#}\n", line.into_iter().map(part).collect::<Vec<_>>().join(", "));
        }
        if score.tampered {
            self.0 += "  The change tampers with the measurement, which scores 0.\n";
        }
        if let Some(debt) = score.largest_debt() {
            self.0 += &format!(
                "  Binding constraint: {}, most of all because {}.\n  {}\n",
                debt.dimension,
                plain(&debt.source),
                plain(&debt.remedy)
            );
        }
    }

    fn finish(mut self, report: &Report) -> String {
        let sandbox = report.sandbox.iter().map(|sandbox| format!("Sandbox: {sandbox}"));
        let notes: String = report
            .notes
            .iter()
            .take(MOST)
            .cloned()
            .chain(sandbox)
            .map(|note| format!("{DIM}{}{DIM:#}\n", plain(&note)))
            .collect();
        if !notes.is_empty() {
            self.0 += &format!("\n{notes}");
        }
        self.0
    }
}

fn suite(suite: &SuiteRow) -> String {
    let (now, before) = (suite.counts, suite.before.unwrap_or(suite.counts));
    let change =
        |before: usize, now: usize| if before == now { now.to_string() } else { format!("{before} → {now}") };
    let said = match (&suite.reason, suite.kind) {
        (Some(reason), _) => format!("{RED}{}{RED:#} {}", Verdict::Broken, plain(reason)),
        (None, SuiteKind::Findings) => match change(before.findings, now.findings) {
            one if one == "1" => count(1, "finding"),
            some => format!("{some} findings"),
        },
        (None, _) => {
            let others = [
                (before.failed, now.failed, "failed"),
                (before.skipped, now.skipped, "skipped"),
                (before.flaky, now.flaky, "flaky"),
            ];
            let others = others.iter().filter(|(before, now, _)| before + now > 0);
            others.fold(format!("{} passed", change(before.passed, now.passed)), |line, &(before, now, what)| {
                format!("{line}, {} {what}", change(before, now))
            })
        }
    };
    format!("{}: {said}", suite.name)
}

fn objection(objection: &Objection) -> String {
    let place = objection.place.as_ref().map(ToString::to_string).filter(|place| !objection.message.contains(place));
    let place = place.map(|place| format!(" {DIM}({}){DIM:#}", plain(&place))).unwrap_or_default();
    format!("{YELLOW}[{}]{YELLOW:#} {}{place}", objection.rule, plain(&objection.message))
}

fn ticket(ticket: &Ticket) -> String {
    let shown = if matches!(ticket.kind, TicketKind::Unworkable | TicketKind::Uncovered) { usize::MAX } else { 1 };
    let journal = &ticket.journal[ticket.journal.len().saturating_sub(shown)..];
    let journal: String = journal.iter().map(|line| format!("\n  {DIM}{}{DIM:#}", plain(line))).collect();
    let command = match (ticket.kind, &ticket.digest, &ticket.claim) {
        (_, Some(digest), _) => format!("\n  {BOLD}gap-loop approve {digest}{BOLD:#}"),
        (TicketKind::Question, _, Some(claim)) => {
            format!("\n  {BOLD}gap-loop adjudicate {claim} --decide \"...\"{BOLD:#}")
        }
        (TicketKind::Watchdog, ..) => format!("\n  {BOLD}gap-loop resume{BOLD:#}"),
        (TicketKind::Parked, _, Some(claim)) => format!("\n  {BOLD}gap-loop unpark {claim}{BOLD:#}"),
        _ => String::new(),
    };
    let mut lines = ticket.diff.iter().flat_map(|diff| diff.lines());
    let mut diff: String = (lines.by_ref().take(40))
        .map(|line| format!("\n  {DIM}| {}{DIM:#}", defused(&clip(&line.replace(char::is_control, " "), 200))))
        .collect();
    if let Some(digest) = ticket.digest.as_ref().filter(|_| lines.next().is_some()) {
        diff +=
            &format!("\n  It is cut here. To read it all: git log -p --first-parent gap-loop/state -- held/{digest}");
    }
    let reason: String = ticket.reason.lines().take(MOST).map(|line| format!("\n  {}", plain(line))).collect();
    let journal = if ticket.kind == TicketKind::Question { "" } else { &journal };
    format!("{}{reason}{journal}{diff}{command}", plain(&ticket.title))
}

/// Text from a test, tool or agent, on one line.
pub(super) fn plain(text: &str) -> String {
    defused(&clip(&one_line(text), 700))
}

/// Such text may pass neither for our marker nor for a command to a workflow's runner.
pub fn defused(text: &str) -> String {
    let text = text.replace("ORCH-STATUS", "ORCH STATUS").replace("##[", "## [");
    if text.starts_with("::") { format!("'{text}") } else { text }
}
