//! `gap-loop park` and `gap-loop unpark`.

use anyhow::Result;

use super::{Exit, Global, approve::decide};
use crate::{
    model::{decision::Order, ids::ClaimId, text::one_line},
    store::{drafts, project::Project, state::State},
};

#[derive(clap::Args)]
pub struct Park {
    claim: String,
    /// Why
    #[arg(long, default_value = "no reason was given")]
    reason: String,
}

#[derive(clap::Args)]
pub struct Unpark {
    claim: String,
}

pub fn park(args: &Park, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    decide(&project, Order::Park { claim: known(&project, &args.claim)?, reason: one_line(&args.reason) })?;
    global.format.confirm(format!("Parked {}.", args.claim))
}

pub fn unpark(args: &Unpark, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    decide(&project, Order::Retry { claim: known(&project, &args.claim)? })?;
    global.format.confirm(format!("{} has a new allowance of attempts.", args.claim))
}

/// A claim that a cycle opened is in the state before it is in the working tree.
fn known(project: &Project, id: &str) -> Result<ClaimId> {
    let (memory, rules) = (State::open(&project.repo)?.memory, project.rules()?);
    let is_draft = drafts::register(&rules, project.disk(), &memory)?.iter().any(|(draft, _)| draft.entry.id == id);
    if !is_draft && !memory.claims.contains_key(id) {
        rules.find(id)?;
    }
    Ok(ClaimId::new(id))
}
