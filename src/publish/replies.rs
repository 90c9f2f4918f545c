//! Answers each command once, in whichever run sees it first.

use super::{
    Hub, Threads,
    command::Command,
    issues::DASHBOARD,
    marker::Marker,
    threads::{LABEL, Request, marked, reply_key},
};
use crate::{
    github::Result,
    model::{decision::Order, ids::ClaimId},
    render::markdown::reply,
};

/// So that a flood of comments cannot spend the token's rate limit. The rest wait for the next run.
const MOST: usize = 20;

/// The orders that count and have no answer yet.
pub fn fresh_orders(hub: &Hub, threads: &Threads) -> Result<Vec<Order>> {
    let mut orders = Vec::new();
    for request in threads.requests(hub)?.into_iter().filter(|request| request.reply.is_none()) {
        for command in request.commands {
            if let Command::Order(order) = command
                && threads.takes(&order)
                && hub.is_writer(&request.comment.user)?
            {
                orders.push(order);
            }
        }
    }
    Ok(orders)
}

/// `claims` are all that there are, when that is known. `next` says what follows from an order.
pub fn acknowledge(hub: &Hub, threads: &Threads, claims: Option<&[ClaimId]>, next: &str) -> Result<()> {
    for request in threads.requests(hub)?.iter().filter(|request| request.reply.is_none()).take(MOST) {
        let refused = !hub.is_writer(&request.comment.user)?;
        let text = if refused { reply::NOT_A_WRITER.to_owned() } else { answer(hub, threads, request, claims, next)? };
        let marker = Marker { refused, ..hub.new_marker(&reply_key(request.comment))? };
        // One locked thread must not silence the others.
        hub.attempt(hub.client.create_comment(request.comment.thread(), &marker.over(&text)));
    }
    Ok(())
}

fn answer(hub: &Hub, threads: &Threads, request: &Request, claims: Option<&[ClaimId]>, next: &str) -> Result<String> {
    let (mut parts, mut recorded) = (Vec::new(), false);
    for command in &request.commands {
        let part = match command {
            Command::Help => reply::help(),
            Command::Status => status(hub)?,
            Command::Mistyped(typed) => reply::hint(typed),
            Command::Order(order) if !threads.takes(order) => reply::WRONG_THREAD.to_owned(),
            Command::Order(order) => unknown_claim(order, claims).unwrap_or_else(|| {
                recorded = true;
                let said = reply::recorded(order, &request.comment.user.login);
                match order {
                    Order::Approve { digest } | Order::Reject { digest } if !is_shown(threads, digest.as_str()) => {
                        format!("{said} {}", reply::unknown_digest(digest))
                    }
                    _ => said,
                }
            }),
        };
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    parts.extend(recorded.then(|| next.to_owned()));
    Ok(parts.join("\n\n"))
}

fn status(hub: &Hub) -> Result<String> {
    let issues = marked(hub, hub.client.issues_labelled(LABEL)?)?;
    let dashboard = issues.iter().find(|(marker, _)| marker.key == DASHBOARD);
    Ok(reply::status(dashboard.and_then(|(_, issue)| Some((issue.number, Marker::split(&issue.body)?.1)))))
}

fn unknown_claim(order: &Order, claims: Option<&[ClaimId]>) -> Option<String> {
    let (Order::Defer { claim, .. }
    | Order::Accept { claim, .. }
    | Order::Decide { claim, .. }
    | Order::Park { claim, .. }
    | Order::Retry { claim }
    | Order::Drop { claim }) = order
    else {
        return None;
    };
    let claims = claims.filter(|claims| !claims.contains(claim))?;
    let distance = |known: &&str| strsim::damerau_levenshtein(known, claim.as_str());
    let nearest = claims.iter().map(ClaimId::as_str).min_by_key(distance).filter(|known| distance(known) <= 3);
    Some(reply::unknown_claim(claim.as_str(), nearest))
}

/// Whether we ever offered the digest for approval, as far as the threads still show.
fn is_shown(threads: &Threads, digest: &str) -> bool {
    let comments = threads.comments.iter().map(|comment| &comment.body).filter(|body| Marker::split(body).is_some());
    threads.issues.iter().map(|(_, issue)| &issue.body).chain(comments).any(|body| body.contains(digest))
}
