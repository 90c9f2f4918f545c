//! Takes an outbox to GitHub. Each step reads what exists and writes only the difference, so a run
//! can be repeated, and one that changes nothing writes nothing.

pub mod branches;
pub mod command;
mod hub;
mod issues;
mod labelled;
mod marker;
mod pull;
pub mod replies;
mod rescue;
mod threads;
pub mod verdict;
mod verify;
pub mod workflows;

use anyhow::{Context, Result, ensure};

use self::branches::Branches;
pub use self::{
    hub::{Hub, Trouble},
    threads::Threads,
};
use crate::{
    host::git::{Refused, Remote, Update},
    model::{decision::Order, report::Report, verdict::Stop},
    store::{STAGING_BRANCH, STATE_BRANCH, outbox::Outbox, project::Project, rules::Rules, state::State},
};

const REFUSED: &str = "the outbox is refused, and nothing was published";

pub enum Outcome {
    Published {
        pull: Option<u64>,
    },
    /// Someone moved a branch or closed the pull request while the cycle ran. What they did stands,
    /// and the next cycle puts this one's work on top of it.
    Overtaken,
}

/// `base` stands in for the default branch. What fails after the push is left in [`Hub::troubles`].
pub fn run(
    hub: &Hub,
    project: &Project,
    remote: &Remote,
    outbox: &Outbox,
    base: Option<&str>,
    mut threads: Threads,
) -> Result<Outcome> {
    let (repo, Outbox { manifest, report, .. }) = (&project.repo, outbox);
    let now = Branches::fetch(remote, base)?;
    let overtaken = || {
        let rescued = rescue::update(repo, outbox, &now).context(REFUSED)?;
        let is_kept = rescued.map_or(Ok(false), |update| push(hub, remote, &[update]))?;
        hub.warn(format!(
            "someone moved one of gap-loop's branches, closed its pull request or rejected a change while the cycle ran. \
             The next cycle starts from what they did{}",
            if is_kept { ", and takes up this one's work" } else { "" }
        ));
        Ok(Outcome::Overtaken)
    };
    let Some((updates, rules)) = admit(hub, project, remote, outbox, &now, &threads)? else { return overtaken() };
    let config = &rules.config;
    let tip = manifest.staging.to.as_ref().filter(|tip| !repo.is_ancestor(tip, &now.base));

    let mut is_merging = false;
    if let Some(open) = threads.open_pull() {
        is_merging = open.auto_merge.is_some();
        if is_merging && pull::must_stop_merging(config, report, moves_staging(&updates)) {
            hub.client.disable_auto_merge(&open.node_id)?;
            is_merging = false;
        }
        // Before the push, at which GitHub would close it as a person does.
        if tip.is_none() && moves_staging(&updates) {
            pull::withdraw(hub, open)?;
        }
    }
    let pushed = push(hub, remote, &updates);
    if let Some(refused) = pushed.as_ref().err().and_then(|error| error.downcast_ref::<Refused>()) {
        hub.attempt(issues::report_refused_push(hub, &threads, &refused.to_string()));
    }
    if !pushed? {
        return overtaken();
    }

    let mut number = tip.and(threads.open_pull()).map(|open| open.issue.number);
    // What stays on the branch after a refusal, such as the ledger's own changes, waits for a new fix.
    let was_declined = threads
        .last_decline()
        .is_some_and(|(closed, _)| report.fixes.iter().all(|fix| repo.is_ancestor(&fix.commit, &closed.head.sha)));
    // After a squash or a rebase, the branch seems still to have something to merge.
    let was_merged =
        tip.zip(threads.pulls.first()).is_some_and(|(tip, last)| last.merged_at.is_some() && *tip == last.head.sha);
    // A cycle that failed before it measured anything has nothing to say of the branch.
    let measured = !report.suites.is_empty();
    // Nor has one that could not take the branch up, and reports on the default branch.
    if let Some(tip) = tip.filter(|tip| measured && report.head.as_ref() == Some(tip) && !was_declined && !was_merged) {
        let made = hub.attempt(pull::reconcile(hub, threads.open_pull(), &now.base_branch, report, config));
        number = made.as_ref().map(|made| made.number);
        // While a required check is still to come, since GitHub refuses auto-merge with nothing to wait for.
        if let Some(made) = made.filter(|_| !is_merging && outbox.has_news() && pull::may_merge(config, report)) {
            hub.attempt(pull::start_merging(hub, &made, tip));
        }
        if let Some(number) = number {
            hub.attempt(verdict::comment(hub, number, report));
        }
        verdict::check(hub, tip, report);
    }
    let drafts = report.drafts.iter().map(|draft| draft.id.clone());
    let claims: Vec<_> = report.claims.iter().map(|claim| claim.id.clone()).chain(drafts).collect();
    hub.attempt(replies::acknowledge(hub, &threads, measured.then_some(&claims), ""));
    if measured || !report.tickets.is_empty() {
        let cycle = manifest.state.to.as_ref().unwrap_or(&manifest.base).short();
        let mut report = report.clone();
        for ticket in &mut report.tickets {
            let held = manifest.state.to.as_ref().zip(ticket.digest.as_ref());
            ticket.diff = held.and_then(|(state, digest)| verify::held_diff(repo, state, digest));
        }
        hub.attempt(issues::reconcile(hub, &mut threads, &report, number, cycle));
    }
    Ok(Outcome::Published { pull: number })
}

/// Checks the outbox as untrusted input. Gives the branches to move and the default branch's rules,
/// or nothing if the outbox is out of date.
fn admit(
    hub: &Hub,
    project: &Project,
    remote: &Remote,
    outbox: &Outbox,
    now: &Branches,
    threads: &Threads,
) -> Result<Option<(Vec<Update>, Rules)>> {
    let (repo, manifest) = (&project.repo, &outbox.manifest);
    ensure!(
        manifest.base_branch == now.base_branch,
        "{REFUSED}: it was made for {:?}, and the base is {}",
        manifest.base_branch,
        now.base_branch
    );
    remote.connect(&now.base, &manifest.base).context(REFUSED)?;
    ensure!(
        repo.is_ancestor(&manifest.base, &now.base),
        "{REFUSED}: its base {} is not on origin's {}",
        manifest.base.short(),
        now.base_branch
    );
    let mut updates = Vec::new();
    for (branch, wanted, at) in
        [(STAGING_BRANCH, &manifest.staging, &now.staging), (STATE_BRANCH, &manifest.state, &now.state)]
    {
        if *at != wanted.to && *at != wanted.from {
            return Ok(None);
        }
        let to = wanted.to.clone().filter(|to| Some(to) != at.as_ref());
        updates.extend(to.map(|to| Update { branch, from: at.clone(), to }));
    }
    if !updates.is_empty() {
        outbox.unpack(repo).context(REFUSED)?;
    }
    // A staging branch with nothing on it need not follow the default branch.
    updates.retain(|update| !update.from.iter().chain([&update.to]).all(|commit| repo.is_ancestor(commit, &now.base)));

    let memory = manifest.state.to.as_ref().map(|tip| State::memory_at(repo, tip)).transpose().context(REFUSED)?;
    let memory = memory.unwrap_or_default();
    let missed_a_decline = threads.last_decline().is_some_and(|(_, decline)| !memory.applied.contains(&decline.id));
    if missed_a_decline && (is_finished(&outbox.report) || !updates.is_empty()) {
        return Ok(None);
    }
    let decisions = if moves_staging(&updates) { threads.decisions(hub)? } else { Vec::new() };
    // The cycle may have staged the very change that has since been rejected.
    if decisions.iter().any(|it| matches!(it.order, Order::Reject { .. }) && !memory.applied.contains(&it.id)) {
        return Ok(None);
    }
    let rules = project.rules_at(&repo.tree_of(&now.base)?)?;
    let rules = rules.with_context(|| format!("{} has no .gap-loop/config.yaml", now.base_branch))?;
    for Update { branch, from, to } in &updates {
        let (base, from) = (&now.base, from.as_ref());
        let verified = if *branch == STATE_BRANCH {
            verify::state(repo, from, to, &Vec::from_iter([&manifest.base].into_iter().chain(&now.staging)))
        } else {
            // The state only explains digests, and cannot lie about them. Its own decisions count for nothing.
            let approvals = &memory.approvals(&decisions);
            verify::Staging { repo, base, from, to, rules: &rules, approvals, pulls: &threads.pulls }.verify()
        };
        verified.context(REFUSED)?;
    }
    Ok(Some((updates, rules)))
}

fn push(hub: &Hub, remote: &Remote, updates: &[Update]) -> Result<bool> {
    let described = || updates.iter().map(|update| format!("push {} to {}\n", update.to, update.branch)).collect();
    if updates.is_empty() || hub.client.withholds(described) {
        return Ok(true);
    }
    remote.push(updates)
}

/// Whether the report is a cycle's last word on all that it should look at.
fn is_finished(report: &Report) -> bool {
    report.stop.is_some_and(|stop| stop != Stop::Error)
}

fn moves_staging(updates: &[Update]) -> bool {
    updates.iter().any(|update| update.branch == STAGING_BRANCH)
}
