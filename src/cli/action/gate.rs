//! The `gate` command: judges the checkout, and shows the result wherever the token can write.

use anyhow::{Context, Result};

use super::Step;
use crate::{
    gate::{
        command::{self, Options},
        shard,
    },
    github::{event::Event, types::Side},
    host::{git::Remote, process},
    model::{decision::Decision, ids::CommitId, report::Report, share::Part, verdict::GateResult},
    publish::{
        Threads,
        branches::{Branches, origin},
        verdict,
    },
    render::progress::Progress,
    store::{STAGING_BRANCH, problem::Problem, project::Project},
};

/// What is judged, and where the result goes.
#[derive(Default)]
struct Target {
    base: Option<CommitId>,
    /// The commit that gets the check run. GitHub's trial merge of it may be what is checked out.
    head: Option<CommitId>,
    /// The pull request whose comments hold the approvals.
    pull: Option<u64>,
    /// That pull request's.
    base_branch: Option<String>,
    is_staging: bool,
}

pub fn run(step: &Step, event: &Event) -> Result<Report> {
    let (hub, project) = (&step.hub, step.project()?);
    let target = target(step, &project, &origin(&project.repo, &hub.client.site), event)?;
    let judge = |decisions: Vec<Decision>| -> Result<Report> {
        let base = target.base.as_ref().map(CommitId::to_string);
        // Each of the loop's fixes was judged strictly by itself. The branch also edits the ledger.
        let options = Options {
            strict: step.inputs.strict && base.is_some() && !target.is_staging,
            base,
            decisions: Some(decisions),
            part: step.inputs.shard,
        };
        let _lifted = project.repo.lift_credentials()?;
        super::redacted(&command::run(&project, &options, &Progress::on_stderr())?)
    };
    if matches!(step.inputs.shard, Part::Share(_)) {
        // It has judged nothing, so it shows nothing.
        super::set_path("outbox", &shard::folder(&project)?)?;
        return judge(Vec::new());
    }
    let decisions = recount(step, &target);
    let mut judged = judge(decisions.clone());
    // An approval that came meanwhile could not start this run again. The loop's own starts a cycle.
    if !target.is_staging && judged.as_ref().is_ok_and(|report| report.result != GateResult::Pass) {
        let now = recount(step, &target);
        if now != decisions {
            judged = judge(now);
        }
    }
    let show = |report: &Report| {
        if let Event::PullRequest(pull) = event {
            hub.attempt(verdict::comment(hub, pull.number, report));
        }
        target.head.iter().for_each(|head| verdict::check(hub, head, report));
    };
    match &judged {
        Ok(report) => show(report),
        // A newer run has taken this one's place.
        Err(_) if process::interrupted() => {}
        // An earlier pass must not stay on show.
        Err(error) => show(&Report { error: Some(super::message(error)), ..Report::default() }),
    }
    judged
}

fn target(step: &Step, project: &Project, remote: &Remote, event: &Event) -> Result<Target> {
    let (repo, client, named) = (&project.repo, &step.hub.client, step.inputs.base.as_deref());
    let is_staging = |side: &Side| side.is(&client.site.repository, STAGING_BRANCH);
    let target = match event {
        Event::PullRequest(pull) => Target {
            base: Some(Branches::fetch(remote, named.or(Some(&pull.base.branch)))?.base),
            head: Some(pull.head.sha.clone()),
            pull: Some(pull.number),
            base_branch: Some(pull.base.branch.clone()),
            is_staging: is_staging(&pull.head),
        },
        Event::MergeGroup(group) => {
            Branches::fetch(remote, None)?;
            let pull = group.pull().and_then(|number| step.hub.attempt(client.pull(number)));
            let is_staging = pull.as_ref().is_some_and(|pull| is_staging(&pull.head));
            Target {
                base: Some(group.base_sha.clone()),
                head: Some(group.head_sha.clone()),
                pull: group.pull(),
                base_branch: pull.map(|pull| pull.base.branch),
                is_staging,
            }
        }
        Event::Push(push) => {
            let branches = Branches::fetch(remote, named)?;
            let is_base = push.branch() == Some(&branches.base_branch);
            // After a first or a forced push, there may be no commit before.
            let before = || Some(push.before.clone()).filter(|before| remote.fetch(&[before], false).is_ok());
            let is_staging = push.branch() == Some(STAGING_BRANCH);
            Target { base: if is_base { before() } else { Some(branches.base) }, is_staging, ..Target::default() }
        }
        Event::Timer => {
            let base = Branches::fetch(remote, named)?.base;
            Target { base: named.map(|_| base), ..Target::default() }
        }
        _ => {
            let problem = Problem::new(
                "the gate does not run on this event, since it could give a pull request's code the repository's secrets",
            );
            return Err(problem.help("run it on pull_request, merge_group or push").into());
        }
    };
    let checked_out = repo.resolve("HEAD").context("nothing is checked out")?;
    if let Some(base) = &target.base {
        remote
            .connect(base, &checked_out)
            .context("could not fetch where the checkout left its base. Try `fetch-depth: 0`")?;
    }
    if let Some(head) = target.head.as_ref().filter(|head| !repo.is_ancestor(head, &checked_out)) {
        let problem =
            Problem::new(format!("the checkout does not hold {}, which is the commit to judge", head.short()));
        return Err(problem.help("leave `ref` out of the actions/checkout step").into());
    }
    Ok(target)
}

/// If GitHub cannot be asked, nothing is approved.
fn recount(step: &Step, target: &Target) -> Vec<Decision> {
    let hub = &step.hub;
    let threads = match target.pull {
        _ if target.is_staging => Threads::ours(hub, target.base_branch.as_deref().or(step.inputs.base.as_deref())),
        Some(number) => Threads::foreign(hub, number, true),
        None => return Vec::new(),
    };
    hub.attempt(threads.and_then(|threads| threads.decisions(hub))).unwrap_or_default()
}
