//! The one pull request from the staging branch, and its auto-merge.

use anyhow::anyhow;

use super::{
    Hub,
    marker::{Marker, same_text},
};
use crate::{
    github::{
        Cause, Error, Result,
        types::{Made, Patch, Pull, State},
    },
    model::score::Band,
    model::{ids::CommitId, report::Report, verdict::GateResult},
    render::markdown::pull,
    store::{
        STAGING_BRANCH,
        config::{AutoMerge, Config},
    },
};

const KEY: &str = "pull";

pub fn reconcile(hub: &Hub, open: Option<&Pull>, base: &str, report: &Report, config: &Config) -> anyhow::Result<Made> {
    let post = pull::post(report, authorization(config));
    let body = Marker::new(KEY).over(&post.body);
    let Some(Pull { issue, node_id, .. }) = open else {
        return hub.client.create_pull(STAGING_BRANCH, base, &post.title, &body).map_err(|error| {
            let link = hub.client.site.page(&format!("compare/{base}...{STAGING_BRANCH}"));
            anyhow!("{error}. The work is on {STAGING_BRANCH}, and you can open it yourself: {link}")
        });
    };
    // A person who opened it themselves keeps their words.
    if Marker::split(&issue.body).is_some() && !(issue.title == post.title && same_text(&issue.body, &body)) {
        let patch = Patch { title: Some(post.title), body: Some(body), state: None };
        hub.attempt(hub.client.update_pull(issue.number, &patch));
    }
    Ok(Made { number: issue.number, node_id: node_id.clone() })
}

/// Closes a pull request that has nothing left, in a way that no later run takes for a refusal.
pub fn withdraw(hub: &Hub, open: &Pull) -> Result<()> {
    let theirs = if Marker::split(&open.issue.body).is_some() { "" } else { &open.issue.body };
    let body = Marker { resolved: true, ..Marker::new(KEY) }.over(&format!("{}\n{theirs}", pull::EMPTIED));
    hub.client.update_pull(open.issue.number, &Patch { title: None, body: Some(body), state: Some(State::Closed) })
}

fn authorization(config: &Config) -> Option<&str> {
    let reason = config.auto_merge_reason.as_deref().filter(|reason| !reason.trim().is_empty());
    reason.filter(|_| config.auto_merge == AutoMerge::Authorized)
}

/// `config` is the default branch's, and its threshold counts, not the report's.
pub fn may_merge(config: &Config, report: &Report) -> bool {
    authorization(config).is_some()
        && super::is_finished(report)
        && report.result == GateResult::Pass
        && report.held.is_empty()
        && !report.tickets.iter().any(|ticket| ticket.kind.is_hard())
        && report
            .score
            .as_ref()
            .is_some_and(|score| score.value >= config.threshold && Band::of(score.value) > Band::Ask)
}

/// Whether auto-merge, if it is on, must go off before anything else is done.
pub fn must_stop_merging(config: &Config, report: &Report, brings_commits: bool) -> bool {
    match config.auto_merge {
        AutoMerge::Off => true,
        // Whoever turned it on has not seen the new commits.
        AutoMerge::Hold => brings_commits,
        AutoMerge::Authorized => brings_commits || !may_merge(config, report),
    }
}

/// Asks GitHub to merge once the repository's own requirements are met. gap-loop never merges.
pub fn start_merging(hub: &Hub, pull: &Made, head: &CommitId) -> anyhow::Result<()> {
    // A merge commit keeps one commit for each fix.
    for method in ["MERGE", "REBASE", "SQUASH"] {
        let said = match hub.client.enable_auto_merge(&pull.node_id, head, method) {
            Err(Error { cause: Cause::Refused(said), .. }) => said,
            other => return Ok(other?),
        };
        let remedy = match said.to_lowercase() {
            lower if lower.contains("merge method") => continue,
            lower if lower.contains("not allowed") => "Turn on Settings > General > Allow auto-merge",
            _ => "It needs a required check or review to wait for: require the gate workflow's job in Settings > Rules",
        };
        return Err(anyhow!("could not turn on auto-merge: {said}. {remedy}"));
    }
    Err(anyhow!("could not turn on auto-merge. Allow a merge method in Settings > General > Pull Requests"))
}
