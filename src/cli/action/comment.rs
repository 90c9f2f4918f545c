//! The `comment` command: answers commands, and starts the runs that apply them. It runs none of
//! the repository's code.

use anyhow::Result;

use super::Step;
use crate::{
    github::{event::NewComment, runner},
    model::{decision::Order, ids::ClaimId},
    publish::{
        Threads,
        branches::{Branches, origin},
        command, replies, workflows,
    },
    render::markdown::reply,
    store::{
        drafts,
        source::Files,
        state::{Memory, State},
    },
};

pub fn run(step: &Step, comment: &NewComment) -> Result<()> {
    if !comment.body.to_lowercase().contains("/gap-loop") {
        runner::print("The comment holds no command.");
        return Ok(());
    }
    // All of our threads, since this run may have cancelled one that was waiting with another command.
    let ours = Threads::ours(&step.hub, step.inputs.base.as_deref())?;
    answer_ours(step, &ours, &comment.default_branch)?;
    if ours.has(comment.thread) || command::parse(&comment.body).is_empty() {
        return Ok(());
    }
    let (hub, thread) = (&step.hub, comment.thread);
    let theirs = Threads::foreign(hub, thread, comment.on_pull)?;
    let mut next = reply::RERUN_GATE;
    if !replies::fresh_orders(hub, &theirs)?.is_empty() {
        let head = hub.client.pull(thread)?.head.sha;
        if hub.attempt(workflows::rerun_gate(hub, &step.inputs.gate_workflow, &head)) == Some(true) {
            next = reply::GATE_STARTED;
        }
    }
    Ok(replies::acknowledge(hub, &theirs, None, next)?)
}

/// The runs start before the answers are written, so that an answered command has had its run.
fn answer_ours(step: &Step, threads: &Threads, default_branch: &str) -> Result<()> {
    let (hub, inputs) = (&step.hub, &step.inputs);
    let orders = replies::fresh_orders(hub, threads)?;
    let is_about_a_digest = |order: &Order| matches!(order, Order::Approve { .. } | Order::Reject { .. });
    let mut next = reply::NEXT_CYCLE;
    if !orders.is_empty()
        && hub.attempt(workflows::start_cycle(hub, &inputs.converge_workflow, default_branch, None)).is_some()
    {
        next = reply::CYCLE_STARTED;
    }
    if let Some(pull) = threads.open_pull().filter(|_| orders.iter().any(is_about_a_digest)) {
        // The cycle reports on this pull request too, so a repository need not have the gate workflow.
        workflows::rerun_gate(hub, &inputs.gate_workflow, &pull.head.sha)
            .map_err(|error| hub.warn(format!("{error:#}")))
            .ok();
    }
    let claims = if orders.iter().all(is_about_a_digest) { None } else { claims(step) };
    Ok(replies::acknowledge(hub, threads, claims.as_deref(), next)?)
}

/// The claims and drafts on the default and the staging branch, when there is a checkout to read them in.
fn claims(step: &Step) -> Option<Vec<ClaimId>> {
    let project = step.project().ok()?;
    let remote = origin(&project.repo, &step.hub.client.site);
    let Branches { base, staging, state, .. } = Branches::fetch(&remote, step.inputs.base.as_deref()).ok()?;
    let mut claims = Vec::new();
    let memory = state.map_or(Ok(Memory::default()), |tip| State::memory_at(&project.repo, &tip)).ok()?;
    for commit in staging.iter().chain([&base]) {
        let tree = project.repo.tree_of(commit).ok()?;
        let rules = project.rules_at(&tree).ok()??;
        let register = drafts::register(&rules, Files::Tree(&project.repo, &tree), &memory).ok()?;
        claims.extend(rules.claims.into_keys().chain(register.iter().map(|(draft, _)| draft.id())));
    }
    Some(claims)
}
