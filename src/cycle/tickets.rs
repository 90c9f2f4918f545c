//! All that needs a person, derived from the ledger, the matrix and the state.

use anyhow::Result;

use super::{
    Cycle,
    steer::Goal,
    triage::{self, Wait},
};
use crate::{
    gate::{Judgement, weakness::Cure},
    host::secrets,
    model::{
        claim::{Claim, Status},
        controller::Course,
        goal::Fate,
        ids::Digest,
        matrix::SuiteRun,
        objection::Objection,
        report::{Ticket, TicketKind},
        rule::Rule,
        spec::{DraftRow, DraftWait},
        text::{clip, count, some_of},
        verdict::{GateResult, Verdict},
    },
    store::STAGING_BRANCH,
};

const MOST_DIFF_BYTES: usize = 40_000;
const MOST_LISTED: usize = 50;
/// Each is an issue on GitHub. The next ones come as these are answered.
const MOST_QUESTIONS: usize = 10;

fn ticket(kind: TicketKind, key: String, title: String, reason: String) -> Ticket {
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c)) && !key.contains("--");
    let key = if is_plain { key } else { Digest::of([key]).to_string() };
    Ticket { key, kind, claim: None, title, reason, digest: None, diff: None, journal: Vec::new() }
}

pub fn review(title: &str, reason: String) -> Ticket {
    ticket(TicketKind::Review, "review".into(), title.to_owned(), reason)
}

pub fn watchdog(course: &Course) -> Ticket {
    let reason = format!("The controller says {course}. No work is done until a person resumes the loop.");
    ticket(TicketKind::Watchdog, "watchdog".into(), "A watchdog has halted the loop".into(), reason)
}

pub fn all(cycle: &Cycle, standing: &Judgement, drafts: &[DraftRow], goal: &Goal) -> Result<Vec<Ticket>> {
    let mut tickets = [
        held(cycle, standing)?,
        debts(cycle)?,
        gaps(cycle),
        unclaimed(cycle, drafts),
        faults(cycle, standing),
        unmet(goal),
    ]
    .concat();
    // A branch that is only held has its ticket above.
    tickets.extend(cycle.staging.conflict.iter().filter(|_| standing.result() != GateResult::Held).map(|why| {
        ticket(TicketKind::Staging, "staging".into(), format!("{STAGING_BRANCH} needs a person"), format!("{why}."))
    }));
    if cycle.is_full()? && cycle.has_work()? {
        let waiting = count(cycle.staging.tip.rules().config.limits.unreviewed, "fix");
        tickets.push(review(
            "Review the staged fixes",
            format!("{waiting} wait for review, which is the limit. Work goes on once they are merged or turned down."),
        ));
    }
    tickets.sort_by_key(|ticket| ticket.kind);
    Ok(tickets)
}

fn held(cycle: &Cycle, standing: &Judgement) -> Result<Vec<Ticket>> {
    let approval = |digest: &Digest, title, reason| Ticket {
        digest: Some(digest.clone()),
        ..ticket(TicketKind::Approval, format!("approval:{digest}"), title, reason)
    };
    let why = |reasons: &[Objection]| {
        some_of(reasons.iter().map(|reason| format!("[{}] {}", reason.rule, reason.message)), 10)
    };
    let mut tickets = Vec::new();
    for (digest, change) in
        cycle.state.memory.held.iter().filter(|(digest, _)| !cycle.staging.judge.approvals.has(digest))
    {
        let (before, after) = cycle.state.held_files(digest)?;
        let diff = Some(clip(&secrets::redact(&cycle.staging.judge.repo().patch(&before, &after)?), MOST_DIFF_BYTES));
        if change.is_batch() {
            let title = format!("Approve or reject {}", count(change.held.reasons.len(), "new probe"));
            let probes: String = change.held.reasons.iter().map(|reason| format!("\n{}", reason.message)).collect();
            let reason =
                format!("Does each check what its sentence asks? Once approved, they decide what is done.{probes}");
            tickets.push(Ticket { diff, ..approval(digest, title, reason) });
            continue;
        }
        let argument =
            change.argument.as_ref().map(|argument| format!(" The agent's argument: {argument}")).unwrap_or_default();
        let reason = format!(
            "The change by {} passes the gate, except that: {}.{argument}",
            change.by,
            why(&change.held.reasons)
        );
        let title = format!("Approve or reject a change for {}", change.claim);
        tickets.push(Ticket { claim: Some(change.claim.clone()), diff, ..approval(digest, title, reason) });
    }
    let items = standing
        .held()
        .into_iter()
        .filter(|item| item.reasons.iter().all(|reason| reason.rule != Rule::NothingMeasured));
    tickets.extend(items.map(|item| {
        approval(
            &item.digest,
            format!("Approve what is on {STAGING_BRANCH}"),
            format!("The gate holds the branch: {}. To refuse that, revert it on the branch.", why(&item.reasons)),
        )
    }));
    Ok(tickets)
}

/// One for each fix whose debts only a person can clear: at once if HARD, and else when they hold up the end.
fn debts(cycle: &Cycle) -> Result<Vec<Ticket>> {
    let is_stuck = cycle.low_score.is_some() && !cycle.has_work()?;
    let mut tickets = Vec::new();
    for own in cycle.weaknesses()?.chunk_by(|a, b| a.digest == b.digest) {
        let (digest, Some(claim)) = (&own[0].digest, &own[0].debt.claim) else { continue };
        if own.iter().any(|weakness| weakness.cure == Cure::Hard || (is_stuck && weakness.cure == Cure::Person)) {
            let sources: String = own.iter().map(|weakness| format!("\n{}", weakness.debt.source)).collect();
            let reason =
                format!("It is staged. Approve it with these debts, or reject it to take it off the branch:{sources}");
            let title = format!("Approve or reject the staged fix of {claim}");
            tickets.push(Ticket {
                claim: Some(claim.clone()),
                digest: Some(digest.clone()),
                journal: cycle.state.memory.claims.get(claim).map(|record| record.journal()).unwrap_or_default(),
                ..ticket(TicketKind::Approval, format!("approval:{digest}"), title, reason)
            });
        }
    }
    Ok(tickets)
}

fn gaps(cycle: &Cycle) -> Vec<Ticket> {
    let (tip, memory) = (&cycle.staging.tip, &cycle.state.memory);
    let about = |claim: &Claim, kind, key: &str, title: &str, reason: String| Ticket {
        claim: Some(claim.id.clone()),
        journal: memory.claims.get(&claim.id).map(|record| record.journal()).unwrap_or_default(),
        ..ticket(kind, format!("{key}:{}", claim.id), format!("{} {title}: {}", claim.id, claim.title), reason)
    };
    let (mut tickets, mut unattended) = (Vec::new(), Vec::new());
    for (claim, wait) in triage::register(tip.rules(), memory) {
        let Some(standing) = tip.matrix.standing(claim) else { continue };
        match (wait, standing.verdict) {
            (Some(Wait::Parked(why)), _) => tickets.push(about(
                claim,
                TicketKind::Parked,
                "parked",
                "is parked",
                format!("It is parked because {why}."),
            )),
            (Some(Wait::Question(text)), _) => {
                let key = format!("question:{}", &Digest::of([text]).as_str()[..8]);
                tickets.push(about(claim, TicketKind::Question, &key, "needs a decision", text.to_owned()));
            }
            (Some(Wait::Claim(id)), _) if tip.rules().claims[id].status == Status::Deferred => {
                tickets.push(about(
                    claim,
                    TicketKind::Unworkable,
                    "waiting",
                    "cannot start",
                    format!("It waits for {id}, which is deferred."),
                ));
            }
            (None, Verdict::Green) if cycle.staging.conflict.is_none() => {
                let reason = "It is GREEN, but nothing shows that its probe can fail. Give it a trap or a `trap_waiver`, or retire it.";
                tickets.push(about(claim, TicketKind::Unworkable, "unproven", "cannot be closed", reason.to_owned()));
            }
            (None, Verdict::Skip) if claim.oracle_waiver.is_some() => {
                let reason = "Its probe is skipped here, so no fix could be proven. Provide its oracle, or defer it.";
                tickets.push(about(claim, TicketKind::Unworkable, "skipped", "cannot be measured", reason.to_owned()));
            }
            (None, Verdict::Red) if !cycle.has_agent() => unattended.push((claim, standing.detail)),
            _ => {}
        }
    }
    if let [(first, _), ..] = unattended[..] {
        let title = if unattended.len() == 1 {
            format!("{} needs", first.id)
        } else {
            format!("{} gaps need", unattended.len())
        };
        let reason = "No agent can be called, and no `fix` command closes what is left. Fix it by hand, add an agent to the config, or defer it.";
        tickets.push(Ticket {
            claim: (unattended.len() == 1).then(|| first.id.clone()),
            journal: unattended
                .iter()
                .map(|(claim, detail)| format!("{}: {} ({detail})", claim.id, claim.title))
                .collect(),
            ..ticket(
                TicketKind::Unworkable,
                "no-agent".into(),
                format!("{title} an agent or a person"),
                reason.to_owned(),
            )
        });
    }
    tickets
}

/// The drafts that no agent can take further.
fn unclaimed(cycle: &Cycle, drafts: &[DraftRow]) -> Vec<Ticket> {
    let waiting = |wait| drafts.iter().filter(move |draft| draft.waits_for == wait);
    let record = |draft: &DraftRow| cycle.state.memory.claims.get(&draft.id).cloned().unwrap_or_default();
    let about = |draft: &DraftRow, kind, key: &str, title: &str, reason| Ticket {
        claim: Some(draft.id.clone()),
        journal: record(draft).journal(),
        ..ticket(kind, format!("{key}:{}", draft.id), format!("{} {title}: {}", draft.id, draft.title), reason)
    };
    let mut tickets = Vec::new();
    for (draft, text) in
        waiting(DraftWait::Answer).filter_map(|it| Some((it, it.question.as_ref()?))).take(MOST_QUESTIONS)
    {
        let key = format!("question:{}", &Digest::of([text]).as_str()[..8]);
        let source =
            draft.source.as_ref().map(|source| format!("{source} says: {}\n", draft.title)).unwrap_or_default();
        tickets.push(about(draft, TicketKind::Question, &key, "needs a decision", source + text));
    }
    for draft in waiting(DraftWait::Unparking) {
        let reason = format!("It is parked because {}.", record(draft).parked.unwrap_or_default());
        tickets.push(about(draft, TicketKind::Parked, "parked", "is parked", reason));
    }
    let unwritten = waiting(DraftWait::Probe).filter(|_| !cycle.has_prober());
    let left: Vec<_> = waiting(DraftWait::Baseline).chain(unwritten).collect();
    if !left.is_empty() && cycle.staging.conflict.is_none() {
        let title = format!("No claim covers {}", count(left.len(), "requirement"));
        let reason = "Give each a probe and run `gap-loop baseline`, add an agent that plays `prober`, or defer it.";
        tickets.push(Ticket {
            journal: left.iter().take(MOST_LISTED).map(|draft| format!("{}: {}", draft.id, draft.title)).collect(),
            ..ticket(TicketKind::Uncovered, "drafts".into(), title, reason.to_owned())
        });
    }
    tickets
}

/// What gives no sound verdict at the tip.
fn faults(cycle: &Cycle, standing: &Judgement) -> Vec<Ticket> {
    let tip = &cycle.staging.tip;
    let suites = tip.matrix.suites.iter().filter_map(|(name, run)| match run {
        SuiteRun::Unread(run) => Some(ticket(
            TicketKind::Broken,
            format!("suite:{name}"),
            format!("Suite {name} is {}", run.verdict),
            run.detail(),
        )),
        SuiteRun::Read(_) => None,
    });
    let is_fault = |objection: &&Objection| match objection.rule {
        Rule::Broken | Rule::Stale | Rule::Skipped | Rule::TrapEscaped => objection.claim.is_some(),
        Rule::NothingMeasured => tip.matrix.suites.is_empty(),
        rule => rule == Rule::HarnessFailed,
    };
    let objections =
        standing.inherited.iter().chain(&standing.worse).chain(&standing.holds).filter(is_fault).map(|objection| {
            let (key, title) = match &objection.claim {
                Some(id) => (format!("broken:{id}"), format!("{id} gives no sound verdict")),
                None if objection.rule == Rule::HarnessFailed => ("harness".to_owned(), "A harness fails".to_owned()),
                None => ("nothing-measured".to_owned(), "There is nothing to measure".to_owned()),
            };
            Ticket {
                claim: objection.claim.clone(),
                ..ticket(TicketKind::Broken, key, title, format!("{}. {}", objection.message, objection.rule.remedy()))
            }
        });
    let flaky = tip.matrix.flaky().into_iter().map(|id| {
        let reason =
            "Its verdict changed between runs of one tree. Until it is steady it closes nothing, and guards nothing.";
        let claim = tip.rules().claims.get(id.as_str()).map(|claim| claim.id.clone());
        Ticket {
            claim,
            ..ticket(TicketKind::Flaky, format!("flaky:{id}"), format!("{id} is flaky"), reason.to_owned())
        }
    });
    let mut keys = std::collections::HashSet::new();
    suites.chain(objections).chain(flaky).filter(|ticket| keys.insert(ticket.key.clone())).collect()
}

/// Where completeness or fidelity does not hold.
fn unmet(goal: &Goal) -> Vec<Ticket> {
    let mut tickets = Vec::new();
    for one in &goal.counterexamples {
        let (kind, what, remedy) = match one.fate {
            Fate::Refused => continue,
            Fate::Accepted => {
                (TicketKind::Divergence, "is accepted", "Make the code refuse it, or add a claim for that.")
            }
            Fate::Broken => (TicketKind::Broken, "gives no answer", "Repair its command."),
        };
        let title = format!("The goal counterexample {} {what}", one.name);
        tickets.push(ticket(kind, format!("counterexample:{}", one.name), title, format!("{}. {remedy}", one.detail)));
    }
    let Some(frontier) = &goal.frontier else { return tickets };
    let open = frontier.open().count();
    if let Some(why) = &frontier.broken {
        tickets.push(ticket(
            TicketKind::Broken,
            "coverage".into(),
            "Coverage gives no measurement".into(),
            why.clone(),
        ));
    } else if open > 0 {
        let title = format!("No probe executes {}", count(open, "function"));
        let reason = "Add a test or a claim that executes each, or defer it with `gap-loop frontier --defer`.";
        tickets.push(Ticket {
            journal: frontier.open().take(MOST_LISTED).map(|function| function.id.clone()).collect(),
            ..ticket(TicketKind::Uncovered, "frontier".into(), title, reason.to_owned())
        });
    }
    tickets
}
