//! One cycle: preflight, then an attempt on each gap in order of value, then the report.

mod attempt;
mod audit;
mod batch;
mod budget;
mod clerk;
mod drafts;
mod fixer;
mod journal;
mod lanes;
mod matrix;
mod orders;
mod parcel;
mod preflight;
mod prober;
mod promote;
mod reach;
mod report;
mod resolve;
mod route;
mod split;
mod staging;
mod steer;
mod tickets;
pub mod triage;

use std::collections::BTreeSet;

use anyhow::Result;

use self::{budget::Budget, matrix::Delivery, parcel::Parcel, staging::Staging};
pub use self::{drafts::LABELLED, orders::take_decision};
use crate::{
    model::{
        condition::Condition,
        decision::Decision,
        report::{Activity, Report, Spend},
        score::Score,
        share::Part,
        spec::Spec,
        verdict::Stop,
    },
    probe::Bench,
    render::progress::Progress,
    store::{problem::Invalid, project::Project, state::State},
};

#[derive(Clone, Default)]
pub struct Options {
    /// The branch to work from, if not the default branch.
    pub base: Option<String>,
    /// What people decided on GitHub. Without them, the decisions made at the command line count.
    pub decisions: Option<Vec<Decision>>,
    /// What counts as done, in place of the config's `condition`.
    pub condition: Option<Condition>,
    /// Goals beyond the ledger.
    pub sources: Vec<Spec>,
    /// The issues that writers have labelled, if GitHub was asked.
    pub issues: Option<Vec<Spec>>,
    /// No agent is called, since its work could not be published.
    pub is_unpublishable: bool,
    /// What earlier cycles of the same run have spent.
    pub spent: Spend,
    /// Whether this is one lane of a matrix, or the job that lands their work.
    pub part: Part,
}

/// What the steps of a cycle work on.
struct Cycle<'a> {
    staging: Staging<'a>,
    state: State<'a>,
    budget: Budget,
    activity: Activity,
    /// The score when it was last derived, if it was below the threshold.
    low_score: Option<Score>,
    condition: Option<Condition>,
    /// Where a lane of a matrix saves its work, in place of the two branches.
    parcel: Option<Parcel>,
}

/// `Err` only for a fault in the config, a ledger or the options. Any other failure is a report
/// that says `STOP-ERROR`, after the work done so far has been saved.
pub fn once(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    match attempt(project, options, progress) {
        Err(error) if !error.is::<Invalid>() => {
            Ok(Report { stop: Some(Stop::Error), error: Some(format!("{error:#}")), ..Report::default() })
        }
        ended => ended,
    }
}

fn attempt(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    // Lanes move no branch, so any number may share a clone.
    let _lock = (!matches!(options.part, Part::Share(_))).then(|| project.lock()).transpose()?;
    let bench = Bench::open(project, crate::probe::cache::LOOP, progress)?;
    let mut cycle = preflight::begin(&bench, options)?;
    let worked = work(&mut cycle, options);
    match &cycle.parcel {
        Some(parcel) => matrix::hand_on(&cycle, parcel, worked.err()),
        None => report::finish(&mut cycle, worked.err()),
    }
}

fn work(cycle: &mut Cycle, options: &Options) -> Result<()> {
    let mut delivery = None;
    match options.part {
        Part::Whole => {}
        Part::Share(share) => matrix::become_lane(cycle, share)?,
        Part::Rest => delivery = Some(Delivery::collect(cycle)?),
    }
    if !preflight::is_ready(cycle, options)? {
        return Ok(());
    }
    batch::approved(cycle)?;
    resolve::approved(cycle)?;
    if report::should_rest(cycle)? {
        return Ok(());
    }
    fixer::run(cycle)?;
    if options.is_unpublishable {
        return Ok(());
    }
    if let Part::Share(share) = options.part {
        return matrix::attempt(cycle, share);
    }
    let (dealt, room) = match &mut delivery {
        Some(delivery) => delivery.land(cycle)?,
        None => (BTreeSet::new(), cycle.staging.tip.rules().config.limits.claims),
    };
    // What is unaudited comes first, since a finding changes what to work on.
    audit::run(cycle)?;
    split::run(cycle)?;
    prober::run(cycle)?;
    lanes::run(cycle, dealt, room)?;
    audit::run(cycle)?;
    // What the agents changed may have given the free fixes more to do.
    fixer::run(cycle)?;
    delivery.map_or(Ok(()), Delivery::check)
}

/// Cycles until one ends in a STOP, or can do nothing within its limits.
pub fn until_stop(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    let mut total = Activity::default();
    loop {
        let report = once(project, &Options { spent: total.spend, ..options.clone() }, progress)?;
        let activity = report.cycle.unwrap_or_default();
        (total.staged, total.refused) = (total.staged + activity.staged, total.refused + activity.refused);
        total.spend += activity.spend;
        if report.stop != Some(Stop::Continue) || activity == Activity::default() {
            return Ok(Report { cycle: Some(total), ..report });
        }
        progress.say("work remains, so another cycle starts");
    }
}
