//! `gap-loop validate`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    agent,
    model::text::count,
    store::{problem::Invalid, validate},
};

pub fn run(global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let rules = project.rules()?;
    let review = validate::review(&rules, project.disk())?;
    review.warnings.iter().take(20).for_each(|warning| anstream::eprintln!("{}\n", warning.as_warning()));
    Invalid::unless_empty(review.errors)?;
    agent::check(project.disk(), &rules)?;
    let sizes =
        [count(rules.config.suites.len(), "suite"), count(rules.claims.len(), "claim"), count(review.drafts, "draft")];
    global.format.confirm(format!("valid: {}", sizes.join(", ")))
}
