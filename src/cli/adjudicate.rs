//! `gap-loop adjudicate`.

use anyhow::{Context, Result};

use super::{Exit, Global, approve::decide};
use crate::{
    ceremony::adjudicate::{Ruling, adjudicate},
    model::{decision::Order, ids::ClaimId},
    store::state::State,
};

#[derive(clap::Args)]
pub struct Args {
    claim: String,
    #[command(flatten)]
    ruling: Words,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Words {
    /// Say how the claim is to be met. Agents get this in their brief
    #[arg(long, alias = "decision", value_name = "ANSWER")]
    decide: Option<String>,
    /// Put the gap off
    #[arg(long, value_name = "REASON")]
    defer: Option<String>,
    /// Live with the gap
    #[arg(long, value_name = "REASON")]
    accept: Option<String>,
    /// End the claim, and leave a tombstone
    #[arg(long, value_name = "REASON")]
    retire: Option<String>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let Words { decide: answer, defer, accept, retire } = &args.ruling;
    let rulings =
        [(Ruling::Decide, answer), (Ruling::Defer, defer), (Ruling::Accept, accept), (Ruling::Retire, retire)];
    let (ruling, words) = rulings
        .into_iter()
        .find_map(|(ruling, words)| Some((ruling, words.clone()?)))
        .context("no ruling was given")?;
    let project = global.project()?;
    let rules = project.rules()?;
    // A claim that a cycle opened is only on the staging branch, so the next cycle rules on it there.
    if !rules.claims.contains_key(args.claim.as_str())
        && State::open(&project.repo)?.memory.claims.contains_key(args.claim.as_str())
    {
        let claim = ClaimId::new(&args.claim);
        let order = match ruling {
            Ruling::Decide => Some(Order::Decide { claim, answer: words.clone() }),
            Ruling::Defer => Some(Order::Defer { claim, reason: words.clone() }),
            Ruling::Accept => Some(Order::Accept { claim, reason: words.clone() }),
            Ruling::Retire => None,
        };
        if let Some(order) = order {
            decide(&project, order)?;
            return global
                .format
                .confirm(format!("{} is only on the staging branch. The next cycle records this there.", args.claim));
        }
    }
    let writes = adjudicate(&rules, project.disk(), rules.find(&args.claim)?, ruling, &words)?;
    let paths: Vec<_> = writes.0.iter().map(|source| source.path.clone()).collect();
    writes.onto_disk(project.repo.root())?;
    global.format.confirm(match paths.len() {
        0 => format!("{} has this ruling already.", args.claim),
        _ => format!("Recorded in {}. It takes effect once it is on the default branch.", paths.join(", ")),
    })
}
