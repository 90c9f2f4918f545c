//! Gives each of a person's decisions its effect, once.

use anyhow::Result;

use super::staging::Staging;
use crate::{
    ceremony::adjudicate::{Ruling, adjudicate},
    host::git::Commit,
    model::{
        approval::digest_of,
        claim::Status,
        decision::{Decision, Order},
        text::one_line,
    },
    store::{fixes, receipts::Fact, source::Files, state::State},
};

/// Applies the decisions that only the state needs to know of.
pub fn remember(decisions: &[Decision], staging: &Staging, state: &mut State) -> Result<()> {
    let (repo, base) = (staging.judge.repo(), staging.base_commit()?);
    for decision in decisions.iter().filter(|decision| ruling(decision).is_none()) {
        if state.memory.applied.contains(&decision.id) {
            continue;
        }
        // The closed pull request's commits are gone if its branch was deleted, and then nothing of them is known.
        let tip = match &decision.order {
            Order::Decline { head } => repo.resolve(head.as_str()),
            _ => staging.branch.tip.clone(),
        };
        let commits = tip.map(|tip| repo.commits_between(base, &tip)).transpose()?.unwrap_or_default();
        record(decision, &commits, state)?;
    }
    Ok(())
}

/// Takes a decision that was made at the command line. A ruling waits for the next cycle to commit it.
pub fn take_decision(decision: Decision, state: &mut State) -> Result<()> {
    if ruling(&decision).is_none() {
        record(&decision, &[], state)?;
    }
    state.memory.decisions.push(decision);
    Ok(())
}

/// Notes a decision in the state. `staged` are the commits that a drop or a decline may mean.
fn record(decision: &Decision, staged: &[Commit], state: &mut State) -> Result<()> {
    let (memory, by) = (&mut state.memory, &decision.by);
    if let Order::Approve { digest } | Order::Reject { digest } = &decision.order {
        memory.rule_on_debts(digest, matches!(decision.order, Order::Approve { .. }).then_some(by));
    }
    match &decision.order {
        Order::Reject { digest } => {
            memory.declined.extend(memory.fingerprints.get(digest).cloned());
            if let Some(change) = memory.held.get(digest).cloned() {
                if change.is_batch() {
                    for (id, edits) in change.held.reasons.iter().filter_map(|it| Some((it.claim.as_ref()?, &it.edits)))
                    {
                        memory.declined.insert(digest_of(edits));
                        memory.record(id).take_back(format!("{by} rejected the batch"));
                    }
                } else {
                    memory.record(&change.claim).take_back(format!("{by} rejected the change"));
                }
                state.release(digest)?;
            }
        }
        Order::Retry { claim } => {
            memory.record(claim).start_afresh();
            memory.flaky.clear();
        }
        Order::Park { claim, reason } => memory.record(claim).parked = Some(format!("{by} parked it: {reason}")),
        Order::Drop { claim } => {
            let own = fixes::standing(staged).filter(|(_, fix)| &fix.claim == claim || fix.closed.contains(claim));
            memory.declined.extend(own.filter_map(|(commit, _)| fixes::fingerprint(commit)));
            memory.record(claim).parked = Some(format!("{by} dropped its fix"));
        }
        Order::Decline { .. } => memory.declined.extend(staged.iter().filter_map(fixes::fingerprint)),
        Order::Decide { claim, .. } => memory.record(claim).start_afresh(),
        Order::Resume => memory.runs.resumed = memory.runs.count,
        Order::Approve { .. } | Order::Defer { .. } | Order::Accept { .. } => {}
    }
    state.memory.applied.insert(decision.id.clone());
    state.attest(Fact::Decision { decision: decision.clone() });
    Ok(())
}

/// Applies the decisions that change the ledger, each as a commit. The state keeps those on drafts.
pub fn rule(decisions: &[Decision], staging: &mut Staging, state: &mut State) -> Result<()> {
    for (at, decision) in decisions.iter().enumerate() {
        let Some((id, ruling, verb, words)) = ruling(decision).filter(|_| !state.memory.applied.contains(&decision.id))
        else {
            continue;
        };
        let tip = staging.tip.clone();
        let words = format!("{words} ({})", decision.by);
        if let Some(claim) = tip.rules().claims.get(id).filter(|claim| claim.expects_red()) {
            let files = Files::Tree(staging.judge.repo(), &tip.subject.tree);
            let books = adjudicate(tip.rules(), files, claim, ruling, &words)?;
            if !books.0.is_empty() {
                staging.commit(tip, books, &format!("{verb} {id}\n\nAs {} asked.\n", decision.by))?;
            }
        } else if staging.drafts(&state.memory)?.iter().any(|(draft, _)| draft.id() == *id) {
            let status = ruling.status().unwrap_or(Status::Open);
            state.memory.drafts.rulings.entry(id.clone()).or_default().push((status, one_line(&words)));
        }
        // An answer unparks a gap, but not one that a person parked after answering.
        let parks =
            |later: &Decision| matches!(&later.order, Order::Park { claim, .. } | Order::Drop { claim } if claim == id);
        let parked = state.memory.record(id).parked.clone().filter(|_| decisions[at..].iter().any(parks));
        record(decision, &[], state)?;
        if parked.is_some() {
            state.memory.record(id).parked = parked;
        }
    }
    Ok(())
}

fn ruling(decision: &Decision) -> Option<(&crate::model::ids::ClaimId, Ruling, &'static str, &str)> {
    match &decision.order {
        Order::Defer { claim, reason } => Some((claim, Ruling::Defer, "Defer", reason)),
        Order::Accept { claim, reason } => Some((claim, Ruling::Accept, "Accept", reason)),
        Order::Decide { claim, answer } => Some((claim, Ruling::Decide, "Record a decision on", answer)),
        _ => None,
    }
}
