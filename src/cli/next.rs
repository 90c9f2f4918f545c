//! `gap-loop next`.

use anyhow::Result;

use super::{
    Exit, Global,
    status::{OnRecord, on_record},
};
use crate::{
    model::{report::Report, text::count},
    render::terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let OnRecord { report, gaps, .. } = on_record(&global.project()?)?;
    let (ready, waiting): (Vec<_>, Vec<_>) = gaps.into_iter().partition(|&(_, is_ready)| is_ready);
    let summary = match ready.len() {
        0 => "No gap is ready".to_owned(),
        ready => format!("{} ready, most valuable first", count(ready, "gap")),
    };
    let report = Report {
        claims: ready.iter().take(args.limit.unwrap_or(usize::MAX)).map(|&(at, _)| report.claims[at].clone()).collect(),
        notes: waiting
            .iter()
            .map(|&(at, _)| format!("{}: {}", report.claims[at].id, report.claims[at].detail))
            .collect(),
        tickets: Vec::new(),
        drafts: Vec::new(),
        ..report
    };
    global.format.show(&report, |report| terminal::claims(report, &summary, &Vec::from_iter(&report.claims)))
}
