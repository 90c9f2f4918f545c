//! `gap-loop approve` and `gap-loop reject`.

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    cycle,
    model::{
        decision::{Decision, Order},
        ids::Digest,
    },
    store::{
        project::Project,
        state::{Memory, State},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The digest that the gate or a cycle printed
    #[arg(value_parser = digest)]
    digest: Digest,
}

fn digest(text: &str) -> Result<Digest, String> {
    Digest::parse(text.trim()).ok_or_else(|| format!("a digest is {} hex digits; paste it whole", Digest::LENGTH))
}

pub fn approve(Args { digest }: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let mut memory = State::open(&project.repo)?.memory;
    let is_of_debts = is_of_debts(&memory, &digest);
    let held = memory.held.remove(&digest);
    decide(&project, Order::Approve { digest: digest.clone() })?;
    global.format.confirm(match held {
        Some(change) if change.is_batch() => {
            "Approved. The next cycle freezes these probes, and opens their claims.".to_owned()
        }
        Some(change) => format!("Approved. The next cycle gates the change for {} again, and stages it.", change.claim),
        None if is_of_debts => "Approved. The debts of that fix no longer count.".to_owned(),
        None => format!("Approved. The gate lets through whatever has the digest {digest}."),
    })
}

pub fn reject(Args { digest }: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let memory = State::open(&project.repo)?.memory;
    let is_of_a_change = memory.fingerprints.contains_key(&digest) || is_of_debts(&memory, &digest);
    decide(&project, Order::Reject { digest: digest.clone() })?;
    global.format.confirm(match is_of_a_change {
        true => "Rejected. That change is not offered again.".to_owned(),
        false => format!("Rejected. The gate holds whatever has the digest {digest}, until someone reverts it."),
    })
}

fn is_of_debts(memory: &Memory, digest: &Digest) -> bool {
    memory.reviews.iter().any(|(fingerprint, review)| review.digest(fingerprint) == *digest)
}

/// Records on the state branch what the person at the keyboard decided.
pub fn decide(project: &Project, order: Order) -> Result<()> {
    let _lock = project.lock()?;
    let mut state = State::open(&project.repo)?;
    let by = project.repo.git(&["config", "user.name"]).unwrap_or_else(|_| "someone".to_owned());
    let decision = Decision { id: format!("local-{}", jiff::Timestamp::now().as_microsecond()), by, order };
    cycle::take_decision(decision, &mut state)?;
    state.save("Record a decision", &super::receipts::signing(project)?)
}
