//! The `cycle` and `publish` commands, apart or in one step.

use anyhow::{Context, Result};

use super::Step;
use crate::{
    ceremony::claimify::prose,
    cli::source,
    cycle,
    github::{runner, types::Issue},
    host::git::Remote,
    model::{report::Report, verdict::Stop},
    publish::{
        self, Outcome, Threads,
        branches::{Branches, origin},
        workflows,
    },
    render::progress::Progress,
    store::{STAGING_BRANCH, outbox::Outbox, project::Project},
};

pub fn cycle(step: &Step, and_publish: bool) -> Result<Report> {
    // In one step the outbox need not travel, so it stays out of the checkout.
    let outbox = (!and_publish).then(|| std::path::absolute(&step.inputs.outbox)).transpose()?;
    let (hub, project) = (&step.hub, Project { outbox, ..step.project()? });
    let remote = origin(&project.repo, &hub.client.site);
    let branches = Branches::fetch(&remote, step.inputs.base.as_deref())?;
    if and_publish && !step.inputs.dry_run {
        // Before an agent is paid for work that could not be kept.
        remote.ensure_writable(&branches.base, STAGING_BRANCH)?;
    }
    let threads = Threads::ours(hub, step.inputs.base.as_deref())?;
    let decisions = threads.decisions(hub)?;
    branches.fetch_declined(&project.repo, &remote, &decisions)?;

    let folder = &project.outbox()?;
    Outbox::clear(folder)?;
    super::set_path("outbox", folder)?;
    let spec = |it: &Issue| prose::issue(&format!("{}{}", cycle::LABELLED, it.number), &it.title, &it.body);
    let options = cycle::Options {
        base: Some(format!("refs/remotes/origin/{}", branches.base_branch)),
        decisions: Some(decisions),
        is_unpublishable: threads.was_push_refused(),
        condition: step.inputs.condition.clone(),
        sources: source::for_cycle(&project, &step.inputs.working_directory, &step.inputs.state_source)?,
        issues: Some(threads.labelled_by_writers(hub)?.into_iter().map(spec).collect()),
        part: step.inputs.lane,
        ..cycle::Options::default()
    };
    let report = {
        let _lifted = project.repo.lift_credentials()?;
        super::redacted(&cycle::once(&project, &options, &Progress::on_stderr())?)?
    };
    if !and_publish || !Outbox::exists(folder) {
        return Ok(report);
    }
    let outbox = Outbox::read(folder)?;
    // People may have been busy while the agents were.
    let threads = (!outbox.has_news()).then_some(threads);
    Ok(Report { stop: deliver(step, &project, &remote, &outbox, threads)?.or(report.stop), ..report })
}

pub fn publish(step: &Step) -> Result<Report> {
    let (project, outbox) = (step.project()?, Outbox::read(&step.inputs.outbox)?);
    let remote = origin(&project.repo, &step.hub.client.site);
    Ok(Report { stop: deliver(step, &project, &remote, &outbox, None)?.or(outbox.report.stop), ..outbox.report })
}

/// Gives the stop that takes the place of the cycle's, if its work did not reach GitHub.
fn deliver(
    step: &Step,
    project: &Project,
    remote: &Remote,
    outbox: &Outbox,
    threads: Option<Threads>,
) -> Result<Option<Stop>> {
    let (hub, inputs) = (&step.hub, &step.inputs);
    let published = || {
        let threads = threads.map_or_else(|| Threads::ours(hub, inputs.base.as_deref()), Ok)?;
        publish::run(hub, project, remote, outbox, inputs.base.as_deref(), threads)
    };
    let kept = || format!("could not publish. The work is kept in {}", outbox.folder.display());
    let stop = match hub.attempt(published().with_context(kept)) {
        None => return Ok(Some(Stop::Error)),
        Some(Outcome::Overtaken) => outbox.report.error.is_none().then_some(Stop::Continue),
        Some(Outcome::Published { pull }) => {
            pull.filter(|_| !inputs.dry_run)
                .map_or(Ok(()), |number| runner::set_output("pull-request", &number.to_string()))?;
            None
        }
    };
    if stop.or(outbox.report.stop) == Some(Stop::Continue) && outbox.has_news() && inputs.daily_cycles > 0 {
        let (workflow, branch) = (&inputs.converge_workflow, &outbox.manifest.base_branch);
        if hub.attempt(workflows::start_cycle(hub, workflow, branch, Some(inputs.daily_cycles))) == Some(false) {
            runner::print("No further cycle is started: `daily-cycles` is spent.");
        }
    }
    Ok(stop)
}
