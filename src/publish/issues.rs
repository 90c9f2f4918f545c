//! Brings the tickets and the dashboard in line with a report.

use std::collections::BTreeSet;

use super::{
    Hub, Threads,
    marker::{Marker, same_text},
    threads::{LABEL, marked},
};
use crate::{
    github::{
        Result,
        types::{Issue, Patch, State},
    },
    model::report::{Report, Ticket, TicketKind},
    render::markdown::{Post, dashboard, dashboard::Links, ticket},
};

pub const DASHBOARD: &str = "dashboard";
pub const REFUSED_PUSH: &str = "ticket:push";
const TICKET: &str = "ticket:";
/// New issues in one cycle. The dashboard lists the rest.
const MOST_SOFT: usize = 3;
/// Far more than a cycle makes. It bounds what a forged report can open.
const MOST_HARD: usize = 100;

fn key(ticket: &Ticket) -> String {
    Marker::new(&format!("{TICKET}{}", ticket.key)).key
}

/// `cycle` names the last cycle that changed anything, so that neither an idle run nor a repeated
/// publish has a new allowance of tickets.
pub fn reconcile(hub: &Hub, threads: &mut Threads, report: &Report, pull: Option<u64>, cycle: &str) -> Result<()> {
    // The pull request is the ticket for a review.
    let mut keys = BTreeSet::new();
    let wanted: Vec<_> =
        report.tickets.iter().filter(|t| t.kind != TicketKind::Review && keys.insert(key(t))).collect();
    let spent = threads.issues.iter().filter(|(marker, _)| marker.cycle.as_deref() == Some(cycle)).count();
    let allowance = |ticket: &Ticket| usize::from(ticket.kind.is_hard());
    let mut left = [MOST_SOFT.saturating_sub(spent), MOST_HARD];

    let is_new = |ticket: &&Ticket| threads.issue(&key(ticket)).is_none() && left[allowance(ticket)] > 0;
    if wanted.iter().any(is_new) || threads.issue(DASHBOARD).is_none() {
        // Someone may have taken the label off.
        let mut unlabelled = hub.client.open_issues()?;
        unlabelled.retain(|issue| !threads.has(issue.number));
        for (marker, issue) in marked(hub, unlabelled)? {
            hub.client.add_label(issue.number, LABEL)?;
            threads.issues.push((marker, issue));
        }
    }

    let mut links = Links { pull, ..Links::default() };
    for ticket in wanted {
        let number = match threads.issue(&key(ticket)) {
            Some((marker, issue)) => update(hub, marker, issue, ticket::post(ticket))?,
            None if left[allowance(ticket)] == 0 => continue,
            None => {
                left[allowance(ticket)] -= 1;
                let cycle = (!ticket.kind.is_hard()).then(|| cycle.to_owned());
                create(hub, Marker { cycle, ..hub.new_marker(&key(ticket))? }, ticket::post(ticket))?
            }
        };
        links.issues.insert(&ticket.key, number);
    }
    // A cycle that was cut short may not have seen a cause that is still there.
    if super::is_finished(report) {
        let is_stale = |marker: &Marker| marker.key.starts_with(TICKET) && !keys.contains(&marker.key);
        // One that is open and resolved was reopened by a person.
        for (marker, issue) in threads.issues.iter().filter(|(m, issue)| is_stale(m) && issue.is_open() && !m.resolved)
        {
            let text = Marker::split(&issue.body).map_or("", |(_, text)| text);
            let body = Some(Marker { resolved: true, ..marker.clone() }.over(text));
            hub.client.update_issue(issue.number, &Patch { title: None, body, state: Some(State::Closed) })?;
        }
    }
    let post = dashboard::post(report, &links);
    match threads.issue(DASHBOARD) {
        Some((marker, issue)) => update(hub, marker, issue, post).map(drop),
        None => create(hub, hub.new_marker(DASHBOARD)?, post).map(drop),
    }
}

/// The next publish that succeeds closes this ticket, since no report has it.
pub fn report_refused_push(hub: &Hub, threads: &Threads, why: &str) -> Result<u64> {
    let post = ticket::refused_push(why);
    match threads.issue(REFUSED_PUSH) {
        Some((marker, issue)) => update(hub, marker, issue, post),
        None => create(hub, hub.new_marker(REFUSED_PUSH)?, post),
    }
}

fn create(hub: &Hub, marker: Marker, post: Post) -> Result<u64> {
    Ok(hub.client.create_issue(&post.title, &marker.over(&post.body), LABEL)?.number)
}

/// Reopens an issue only if it was we who closed it. A title is a person's to change.
fn update(hub: &Hub, marker: &Marker, issue: &Issue, post: Post) -> Result<u64> {
    let body = Marker { resolved: false, ..marker.clone() }.over(&post.body);
    if (issue.is_open() || marker.resolved) && !same_text(&issue.body, &body) {
        let state = (!issue.is_open()).then_some(State::Open);
        hub.client.update_issue(issue.number, &Patch { title: None, body: Some(body), state })?;
    }
    Ok(issue.number)
}
