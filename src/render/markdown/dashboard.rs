//! The one issue that shows how the backlog stands.

use std::collections::BTreeMap;

use super::{
    Post,
    comment::{refusals, suites},
    escape::{block, code, text},
    page::{Page, Room, table},
};
use crate::{
    model::{
        claim::Status,
        report::{Burndown, ClaimRow, Fix, Report, Ticket, TicketKind},
        spec::DraftRow,
        text::count,
        verdict::Stop,
    },
    render::headline::headline,
};

const ROOM: Room = Room { items: 40, bytes: 10_000 };

/// The numbers of what the dashboard points to.
#[derive(Default)]
pub struct Links<'a> {
    pub pull: Option<u64>,
    /// By ticket key.
    pub issues: BTreeMap<&'a str, u64>,
}

pub fn post(report: &Report, links: &Links) -> Post {
    let mut page = Page::default();
    let review = links.pull.map(|number| format!(" Review the staged work in #{number}.")).unwrap_or_default();
    page.push(format!("**{}**\n{}{review}", headline(report), outlook(report.stop)));
    if let Some(error) = &report.error {
        page.push(block("text", error, 2_000));
    }
    let (parked, waiting): (Vec<_>, Vec<_>) = report.tickets.iter().partition(|t| t.kind == TicketKind::Parked);
    page.section("Waiting for a person", tickets(&waiting, links));
    page.section("Burndown", burndown(&report.history));
    let fix = |fix: &Fix| [text(&fix.title, 120), text(&fix.evidence, 200), text(&fix.by, 60)];
    page.section("Staged", table(["Fix", "Evidence", "By"], report.fixes.iter().map(fix), ROOM));
    page.section("Parked", tickets(&parked, links));
    page.section("Spend", format!("{} in all: {}.", count(report.spend.calls as usize, "agent call"), report.spend));
    let gaps: Vec<_> = report.claims.iter().filter(|claim| claim.status == Status::Open).collect();
    let gap = |c: &&ClaimRow| [code(&c.id), text(&c.title, 120), text(&c.detail, 120), c.attempts.to_string()];
    page.folded(&count(gaps.len(), "open gap"), table(["Gap", "Claim", "Now", "Attempts"], gaps.iter().map(gap), ROOM));
    let draft = |it: &DraftRow| {
        [
            code(&it.id),
            text(&it.title, 120),
            text(it.source.as_deref().unwrap_or_default(), 60),
            it.waits_for.to_string(),
        ]
    };
    let drafts = table(["Draft", "Requirement", "From", "Now"], report.drafts.iter().map(draft), ROOM);
    page.folded(&format!("{} that no claim covers", count(report.drafts.len(), "requirement")), drafts);
    page.folded(&format!("{} that the gate refused", count(report.refused.len(), "change")), refusals(report));
    page.folded("Suites", suites(report));
    page.push("<sub>gap-loop rewrites this issue. Comment `/gap-loop help` for its commands.</sub>");
    Post { title: "gap-loop dashboard".to_owned(), body: page.finish() }
}

pub(super) fn outlook(stop: Option<Stop>) -> &'static str {
    match stop {
        Some(Stop::Done) => "Every gap is settled.",
        Some(Stop::Continue) => "There is more work for the next cycle.",
        Some(Stop::Hitl) => "All that remains needs a person.",
        Some(Stop::Error) => "The last cycle could not do its job.",
        None => "The last cycle did not finish.",
    }
}

fn tickets(tickets: &[&Ticket], links: &Links) -> String {
    let row = |ticket: &&Ticket| {
        let number = match ticket.kind {
            TicketKind::Review => links.pull,
            _ => links.issues.get(ticket.key.as_str()).copied(),
        };
        let link = number.map(|number| format!(" #{number}")).unwrap_or_default();
        let claim = ticket.claim.as_ref().map(code).unwrap_or_default();
        [format!("{}{link}", text(&ticket.title, 120)), claim, text(&ticket.reason, 160)]
    };
    table(["What", "Gap", "Why"], tickets.iter().map(row), ROOM)
}

fn burndown(history: &[Burndown]) -> String {
    const BARS: usize = 30;
    let (Some(first), Some(last)) = (history.first(), history.last()) else { return String::new() };
    let row = |at: &Burndown| {
        [at.at.strftime("%Y-%m-%d").to_string(), at.gaps.to_string(), at.failed.to_string(), at.findings.to_string()]
    };
    let ends = [first, last].map(row).into_iter().take(history.len());
    let ends = table(["Date", "Open gaps", "Failing tests", "Findings"], ends, ROOM);
    if history.len() < 2 {
        return ends;
    }
    let bars = history.len().min(BARS);
    let shown: Vec<_> = (0..bars).map(|bar| bar * (history.len() - 1) / (bars - 1)).collect();
    let series =
        |of: &dyn Fn(usize) -> usize| shown.iter().map(|&at| of(at).to_string()).collect::<Vec<_>>().join(", ");
    let top = history.iter().map(|point| point.gaps).max().unwrap_or_default().max(1);
    let style = r##"{"xyChart": {"height": 240}, "themeVariables": {"xyChart": {"plotColorPalette": "#4184e4"}}}"##;
    format!(
        "```mermaid\n%%{{init: {style}}}%%\nxychart-beta\n  x-axis \"Cycle\" [{}]\n  y-axis \"Open gaps\" 0 --> {top}\n  bar [{}]\n```\n\n{ends}",
        series(&|at| at + 1),
        series(&|at| history[at].gaps),
    )
}
