//! `gap-loop drill`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{ceremony::drill, model::text::count, render::terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Drill these claims, not all closed ones
    claims: Vec<String>,
    /// Also try the known-bad cases that `<probe>.fuzz.sh` generates
    #[arg(long)]
    fuzz: bool,
    /// Also try the harmless variants that `<probe>.iso.sh` generates
    #[arg(long)]
    iso: bool,
    /// Also compare each probe with its `reference`
    #[arg(long)]
    diff: bool,
    /// How many cases to ask each generator for
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    variants: u16,
}

pub fn run(Args { claims, fuzz, iso, diff, variants }: Args, global: &Global) -> Result<Exit> {
    let options = drill::Options { claims, fuzz, iso, diff, variants: variants.into() };
    let report = drill::run(&global.project()?, &options, &global.progress())?;
    let summary = format!("{} held, {}", count(report.better.len(), "drill"), count(report.worse.len(), "fault"));
    global.format.show(&report, |report| terminal::account(report, &summary))
}
