//! Shows the gate's result: one comment, a check run and a commit status.

use super::{Hub, marker::same_text};
use crate::{
    github::{
        Cause, Error, Result, runner,
        types::{Annotation, CheckOutput, CheckRun, Status},
    },
    model::{
        ids::{CommitId, Digest},
        report::Report,
        verdict::GateResult,
    },
    render::markdown::{self, check},
};

/// The name to require in branch protection. No job may have it.
const NAME: &str = "gap-loop";
const KEY: &str = "comment";
/// One request takes no more, and a second would add its annotations again if it were repeated.
const MOST_ANNOTATIONS: usize = 50;

pub fn comment(hub: &Hub, pull: u64, report: &Report) -> Result<()> {
    let text = markdown::comment(report);
    // Read now, since a cycle or a gate may have written it while this one measured. Only a dry run has a number 0.
    for comment in if pull == 0 { Vec::new() } else { hub.client.comments(pull)? } {
        if let Some(marker) = hub.marker_of(&comment.user, &comment.body)?.filter(|marker| marker.key == KEY) {
            let body = marker.over(&text);
            return if same_text(&comment.body, &body) { Ok(()) } else { hub.client.update_comment(comment.id, &body) };
        }
    }
    hub.client.create_comment(pull, &hub.new_marker(KEY)?.over(&text))
}

pub fn check(hub: &Hub, head: &CommitId, report: &Report) {
    // `neutral` and `skipped` would pass a required check.
    let (conclusion, state) = match report.result {
        GateResult::Pass => ("success", "success"),
        GateResult::Held => ("action_required", "pending"),
        GateResult::Fail => ("failure", "failure"),
    };
    let (client, title) = (&hub.client, check::title(report));
    let output =
        CheckOutput { title: title.clone(), summary: markdown::comment(report), annotations: annotations(report) };
    let external_id = Digest::of([conclusion, &output.summary]).to_string();
    let run = CheckRun { name: NAME, head_sha: head.clone(), external_id, conclusion, output };
    match client.has_check(&run).and_then(|has| if has { Ok(()) } else { client.create_check(&run) }) {
        // The status stands in for it.
        Err(error @ Error { cause: Cause::NeedsApp, .. }) => hub.warn(error),
        other => drop(hub.attempt(other)),
    }
    let target_url = runner::run_page(&client.site);
    let status = Status { context: NAME.to_owned(), state: state.to_owned(), description: title, target_url };
    if hub.attempt(client.has_status(head, &status)) == Some(false) {
        hub.attempt(client.create_status(head, &status));
    }
}

fn annotations(report: &Report) -> Vec<Annotation> {
    let placed = check::remarks(report).filter_map(|remark| {
        let line = remark.place?.line.unwrap_or(1).max(1);
        Some(Annotation {
            path: remark.place?.path.clone(),
            start_line: line,
            end_line: line,
            annotation_level: if remark.fails { "failure" } else { "warning" },
            title: remark.title,
            message: remark.message,
        })
    });
    placed.take(MOST_ANNOTATIONS).collect()
}
