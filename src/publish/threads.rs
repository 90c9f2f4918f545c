//! What exists on GitHub, and the decisions that people made there. They are recounted on every run.

use std::collections::HashMap;

use jiff::SignedDuration;

use super::{
    Hub,
    command::{self, Command},
    marker::Marker,
};
use crate::{
    github::{
        Result,
        types::{Comment, Issue, Pull},
    },
    model::decision::{Decision, Order},
    store::STAGING_BRANCH,
};

pub const LABEL: &str = "gap-loop";
/// What was decided before the last merge is in the default branch by now. This much earlier is
/// read all the same, for a command that no cycle had seen.
const GRACE: SignedDuration = SignedDuration::from_hours(48);

/// gap-loop's own issues and pull requests, or one of someone else's.
#[derive(Default)]
pub struct Threads {
    pub(super) issues: Vec<(Marker, Issue)>,
    /// Open issues of people's own that have our label.
    pub(super) labelled: Vec<Issue>,
    /// From the staging branch, newest first.
    pub pulls: Vec<Pull>,
    /// Whether a writer closed the newest of them without merging it.
    is_declined: bool,
    pub(super) comments: Vec<Comment>,
    whose: Whose,
}

/// No cycle reads someone else's thread, so only what its own gate needs counts there.
#[derive(Clone, Copy, Default)]
enum Whose {
    #[default]
    Ours,
    ForeignPull,
    ForeignIssue,
}

/// A person's comment that holds commands.
pub(super) struct Request<'a> {
    pub comment: &'a Comment,
    pub commands: Vec<Command>,
    /// The marker of our reply, once there is one.
    pub reply: Option<Marker>,
}

impl Threads {
    /// `base` stands in for the default branch.
    pub fn ours(hub: &Hub, base: Option<&str>) -> Result<Self> {
        let (marks, mut labelled): (Vec<_>, Vec<_>) =
            hub.client.issues_labelled(LABEL)?.into_iter().partition(|issue| Marker::split(&issue.body).is_some());
        labelled.retain(Issue::is_open);
        marks.iter().for_each(|issue| hub.trust_author_of_labelled(issue));
        let issues = marked(hub, marks)?;
        // Anyone can open a pull request between two branches of a public repository, and close it again.
        let mut pulls = hub.client.pulls_from(STAGING_BRANCH)?;
        pulls.retain(|pull| pull.base.is_base(base));
        let is_declined = is_declined(hub, &pulls)?;
        let horizon = pulls.iter().filter_map(|pull| pull.merged_at).max().map(|merged| merged - GRACE);
        let all = issues.iter().map(|(_, issue)| issue).chain(pulls.iter().map(|pull| &pull.issue));
        let is_live =
            |thread: &&Issue| thread.comments != Some(0) && (thread.is_open() || Some(thread.updated_at) >= horizon);
        let comments = hub.client.comments_of(&all.filter(is_live).collect::<Vec<_>>())?;
        Ok(Self { issues, labelled, pulls, is_declined, comments, whose: Whose::Ours })
    }

    pub fn foreign(hub: &Hub, number: u64, is_pull: bool) -> Result<Self> {
        let whose = if is_pull { Whose::ForeignPull } else { Whose::ForeignIssue };
        Ok(Self { comments: hub.client.comments(number)?, whose, ..Self::default() })
    }

    pub fn has(&self, number: u64) -> bool {
        self.issues.iter().any(|(_, issue)| issue.number == number)
            || self.pulls.iter().any(|pull| pull.issue.number == number)
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.issue.is_open())
    }

    pub(super) fn issue(&self, key: &str) -> Option<&(Marker, Issue)> {
        let key = Marker::new(key).key;
        self.issues.iter().find(|(marker, _)| marker.key == key)
    }

    /// Whether GitHub refused the last push of gap-loop's branches.
    pub fn was_push_refused(&self) -> bool {
        self.issue(super::issues::REFUSED_PUSH).is_some_and(|(_, issue)| issue.is_open())
    }

    /// Oldest first.
    pub fn decisions(&self, hub: &Hub) -> Result<Vec<Decision>> {
        let mut timed: Vec<_> =
            Vec::from_iter(self.last_decline().map(|(pull, decline)| (pull.issue.closed_at, decline)));
        for Request { comment, commands, reply } in self.requests(hub)? {
            let orders = commands.into_iter().enumerate().filter_map(|(at, command)| match command {
                Command::Order(order) if self.takes(&order) => Some((at, order)),
                _ => None,
            });
            let orders: Vec<_> = orders.collect();
            if orders.is_empty() || reply.is_some_and(|reply| reply.refused) || !hub.is_writer(&comment.user)? {
                continue;
            }
            for (at, order) in orders {
                let id =
                    if at == 0 { format!("comment-{}", comment.id) } else { format!("comment-{}-{at}", comment.id) };
                timed.push((Some(comment.created_at), Decision { id, by: comment.user.login.clone(), order }));
            }
        }
        timed.sort_by_key(|(at, _)| *at);
        Ok(timed.into_iter().map(|(_, decision)| decision).collect())
    }

    /// The newest pull request, if it was declined. No later one is opened until a cycle has applied that.
    pub(super) fn last_decline(&self) -> Option<(&Pull, Decision)> {
        let pull = self.pulls.first().filter(|_| self.is_declined)?;
        let (number, head) = (pull.issue.number, pull.head.sha.clone());
        let id = format!("pull-{number}-{}", head.short());
        Some((
            pull,
            Decision { id, by: format!("whoever closed pull request {number}"), order: Order::Decline { head } },
        ))
    }

    pub(super) fn takes(&self, order: &Order) -> bool {
        match self.whose {
            Whose::Ours => true,
            Whose::ForeignPull => matches!(order, Order::Approve { .. } | Order::Reject { .. }),
            Whose::ForeignIssue => false,
        }
    }

    pub(super) fn requests(&self, hub: &Hub) -> Result<Vec<Request<'_>>> {
        let mut replies = HashMap::new();
        for comment in &self.comments {
            replies.extend(hub.marker_of(&comment.user, &comment.body)?.map(|marker| (marker.key.clone(), marker)));
        }
        // With a personal token our own comments come from a writer.
        let is_a_persons = |comment: &&Comment| !comment.user.is_bot() && Marker::split(&comment.body).is_none();
        let requests = self.comments.iter().filter(is_a_persons).map(|comment| {
            let mut commands = command::parse(&comment.body);
            // Any writer can edit a comment, so it may not say what its author said. But an edit revives no approval.
            commands.retain(|command| !comment.is_edited() || matches!(command, Command::Order(Order::Reject { .. })));
            Request { comment, commands, reply: replies.remove(&reply_key(comment)) }
        });
        Ok(requests.filter(|request| !request.commands.is_empty()).collect())
    }
}

/// A bot that closes stale pull requests turns nothing down.
fn is_declined(hub: &Hub, pulls: &[Pull]) -> Result<bool> {
    let by_us = |pull: &Pull| Marker::split(&pull.issue.body).is_some_and(|(marker, _)| marker.resolved);
    let closed = pulls.first().filter(|pull| pull.merged_at.is_none() && !by_us(pull));
    let Some(closed) = closed.filter(|_| !pulls.iter().any(|pull| pull.issue.is_open())) else { return Ok(false) };
    hub.client.closer(closed.issue.number)?.map_or(Ok(true), |closer| hub.is_writer(&closer))
}

pub(super) fn reply_key(to: &Comment) -> String {
    format!("reply:{}", to.id)
}

/// Those of the issues that gap-loop opened.
pub(super) fn marked(hub: &Hub, issues: Vec<Issue>) -> Result<Vec<(Marker, Issue)>> {
    let marked =
        issues.into_iter().map(|issue| Ok(hub.marker_of(&issue.user, &issue.body)?.map(|marker| (marker, issue))));
    marked.filter_map(Result::transpose).collect()
}
