//! An issue for something that needs a person.

use super::{
    Post,
    escape::{block, code, inert, text},
    page::{Page, Room, lines, list},
};
use crate::model::report::{Ticket, TicketKind};

pub fn post(ticket: &Ticket) -> Post {
    let mut page = Page::default();
    let about = ticket.claim.as_ref().map(|claim| format!(" ({})", code(claim))).unwrap_or_default();
    page.push(format!("**{}**{about}", lead(ticket.kind)));
    let reason: Vec<_> = ticket.reason.lines().filter(|line| !line.trim().is_empty()).collect();
    page.push(lines(
        reason.iter().map(|line| format!("> {}\n>", text(line, 1_500))),
        Room { items: 30, bytes: 10_000 },
    ));
    let choices = choices(ticket);
    if !choices.is_empty() {
        let choices = choices.iter().map(|(what, command)| format!("{what}:\n\n{}", block("text", command, 300)));
        let choices = choices.collect::<Vec<_>>().join("\n\n");
        page.section("What to do", format!("Anyone with write access can comment here.\n\n{choices}"));
    }
    if let Some(diff) = &ticket.diff {
        const MOST: usize = 20_000;
        let mut shown = block("diff", diff, MOST);
        if shown.len() >= MOST {
            shown += "\n\n**The diff is cut here.** Before you approve, read the whole change on the \
                      `gap-loop/state` branch, in the folder under `held/` that is named for its digest.";
        }
        page.section("The change", shown);
    }
    // The newest attempts say most.
    let (mut journal, mut heading) = (Vec::from_iter(&ticket.journal), "What is uncovered");
    if ticket.kind != TicketKind::Uncovered {
        journal.reverse();
        heading = "What was tried, newest first";
    }
    page.section(heading, list(journal.iter().map(|line| text(line, 600)), Room { items: 12, bytes: 8_000 }));
    page.push("<sub>gap-loop closes this issue when its cause is gone. If you close it, it stays closed.</sub>");
    Post { title: inert(&format!("gap-loop: {}", ticket.title), 120), body: page.finish() }
}

pub fn refused_push(why: &str) -> Post {
    let mut page = Page::default();
    page.push("**GitHub refused to take gap-loop's branches.** No agent is called while this issue is open.");
    page.push(block("text", why, 2_000));
    page.push("Once that is put right, run the publishing job again to keep the work of its cycle.");
    Post { title: "gap-loop: a push was refused".to_owned(), body: page.finish() }
}

fn lead(kind: TicketKind) -> &'static str {
    match kind {
        TicketKind::Approval => "A change waits for a maintainer's approval.",
        TicketKind::Question => "A maintainer must decide this.",
        TicketKind::Staging => "The staging branch needs a person.",
        TicketKind::Watchdog => "A watchdog has halted the loop.",
        TicketKind::Divergence => "The code accepts what the goal forbids.",
        TicketKind::Uncovered => "No claim covers this.",
        TicketKind::Broken => "A measurement gives no verdict.",
        TicketKind::Parked => "gap-loop has stopped working on this gap.",
        TicketKind::Flaky => "A verdict changes between runs of the same code.",
        TicketKind::Unworkable => "Nothing that is configured can close this gap.",
        TicketKind::Review => "The staging branch waits for review.",
    }
}

/// What a person can say, and the command that says it.
fn choices(ticket: &Ticket) -> Vec<(&'static str, String)> {
    let mut choices = Vec::new();
    if let Some(digest) = &ticket.digest {
        choices.push(("To let exactly this change through the gate", format!("/gap-loop approve {digest}")));
        choices.push(("To discard it", format!("/gap-loop reject {digest}")));
    }
    if ticket.kind == TicketKind::Watchdog {
        choices.push(("To let it go on", "/gap-loop resume".to_owned()));
    }
    let Some(claim) = &ticket.claim else { return choices };
    match ticket.kind {
        TicketKind::Question => choices.push(("To answer", format!("/gap-loop decide {claim} ANSWER"))),
        TicketKind::Parked => choices.push(("To try again", format!("/gap-loop retry {claim}"))),
        _ => {}
    }
    if matches!(ticket.kind, TicketKind::Parked | TicketKind::Unworkable | TicketKind::Question) {
        choices.push(("To put it off", format!("/gap-loop defer {claim} REASON")));
        choices.push(("To live with it", format!("/gap-loop accept {claim} REASON")));
    }
    choices
}
