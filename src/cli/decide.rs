//! `gap-loop decide` and `gap-loop resume`.

use anyhow::Result;

use super::{Exit, Global, approve};
use crate::{
    model::{
        condition::Condition,
        controller::{self, Course},
        decision::Order,
        report::Report,
        verdict::GateResult,
    },
    render::stopping,
    store::state::State,
};

#[derive(clap::Args)]
pub struct Args {
    /// What counts as done, such as "findings < 100 and failed == 0"
    #[arg(long, value_name = "EXPRESSION")]
    condition: Option<Condition>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let state = State::open(&project.repo)?;
    let mut runs = state.runs(&project.repo)?;
    let policy = state.memory.runs.policy(&project.rules()?.config, args.condition.as_ref());
    let course = controller::decide(&runs, &policy);
    let result = if matches!(course, Course::Wait | Course::Halt { .. }) { GateResult::Held } else { GateResult::Pass };
    let report = Report { result, course: Some(course), runs: Vec::from_iter(runs.pop()), ..Report::default() };
    global.format.show(&report, stopping::decision)
}

pub fn resume(global: &Global) -> Result<Exit> {
    approve::decide(&global.project()?, Order::Resume)?;
    global.format.confirm("The watchdogs count afresh from here.".to_owned())
}
