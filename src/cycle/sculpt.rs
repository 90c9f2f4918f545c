//! One attempt: a fresh agent on one gap, in a tree of its own, for a few rounds.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{budget::Budget, staging::Judge};
use crate::{
    agent::{
        Request, Seat, Trouble,
        brief::{Brief, Word},
    },
    gate::{Author, Judgement, proof::progress},
    model::{
        claim::Claim,
        ids::{Digest, TreeId},
        objection::Objection,
        report::Spend,
        role::Role,
        rule::Rule,
        text::some_of,
        verdict::{GateResult, Verdict},
    },
    probe::{Known, site::Site},
    store::{
        source::Files,
        state::{Attempt, Ending, Record},
    },
};

pub struct Task<'a> {
    pub judge: Judge<'a>,
    /// What the attempt starts from. Reruns may show that some of its verdicts are flaky.
    pub tip: Known,
    pub claim: Claim,
    pub agent: String,
    pub record: Record,
    pub declined: BTreeSet<Digest>,
    pub budget: Budget,
    /// What the cycle had spent before.
    pub spent: Spend,
}

/// A change that passed the gate or is held by it.
pub struct Candidate {
    pub judgement: Judgement,
    pub argument: Option<String>,
}

pub struct Outcome {
    pub attempt: Attempt,
    /// Whether the attempt had its fair chance, and so counts against the gap.
    pub counts: bool,
    pub best: Option<Candidate>,
    /// The last change that was not accepted, and what the gate had against it.
    pub discarded: Option<(TreeId, Vec<Objection>)>,
    pub question: Option<String>,
    pub spend: Spend,
    /// Why gap-loop itself could not go on.
    pub error: Option<anyhow::Error>,
}

pub fn attempt(task: &mut Task, site: &Site) -> Outcome {
    let attempt = Attempt {
        at: format!("{:.0}", jiff::Timestamp::now()),
        by: format!("agent {}", task.agent),
        rounds: 0,
        ending: Ending::MaxRounds,
        progressed: false,
        observed: Vec::new(),
        refused: Vec::new(),
    };
    let mut outcome = Outcome {
        attempt,
        counts: true,
        best: None,
        discarded: None,
        question: None,
        spend: Spend::default(),
        error: None,
    };
    match rounds(task, site, &mut outcome) {
        Ok(ending) => outcome.attempt.ending = ending,
        Err(error) => (outcome.counts, outcome.error) = (false, Some(error)),
    }
    outcome
}

fn rounds(task: &mut Task, site: &Site, outcome: &mut Outcome) -> Result<Ending> {
    let Task { judge, tip, claim, .. } = task;
    let (rules, progress_line) = (tip.subject.rules.clone(), judge.bench.progress);
    if let Err(run) = site.prepare(&tip.subject.tree, &rules, progress_line)? {
        bail!("could not prepare the agent's tree: {}", run.detail());
    }
    let seat = Seat::take(site, &rules, &task.agent, Role::Sculptor)?;
    let quality = Files::Tree(judge.repo(), &tip.subject.tree).read(&format!("{}/quality.md", rules.home()))?;
    let (journal, mut matrix, mut objections) = (task.record.journal(), tip.matrix.clone(), Vec::new());
    let mut last = tip.subject.tree.clone();
    let note = |outcome: &mut Outcome, line: String| {
        progress_line.say(&format!("{}: {line}", claim.id));
        outcome.attempt.observed.push(line);
    };
    for round in 1..=rules.config.limits.rounds {
        let mut spent = task.spent;
        spent += outcome.spend;
        if !task.budget.allows_call(spent) {
            note(outcome, "the cycle's time or money ran out".into());
            outcome.counts = round > 1;
            break;
        }
        outcome.attempt.rounds = round;
        let quality = quality.as_ref().map(|source| source.text.as_str());
        let brief =
            Brief { claim, rules: &rules, matrix: &matrix, quality, journal: &journal, round, objections: &objections }
                .render()?;
        let (time, dollars) = (task.budget.time_left(), rules.config.limits.dollars - spent.dollars);
        let request = Request { claim: Some(&claim.id), brief: &brief, time, dollars };
        let batch = progress_line.batch(&format!("agent {}", task.agent), 1);
        let reply = batch.during(claim.id.as_str(), || seat.call::<Word>(&request))?;
        drop(batch);
        outcome.spend += reply.spend;
        let reply = reply.available()?;
        let answer = reply.answer.required().unwrap_or_default();
        let tree = match site.snapshot() {
            Ok(tree) => tree,
            Err(error) if crate::host::process::interrupted() => return Err(error),
            Err(error) => {
                note(outcome, format!("it left a tree that git cannot read: {error}"));
                return Ok(Ending::Blocked);
            }
        };
        let discard = |outcome: &mut Outcome| {
            _ = (tree != last).then(|| outcome.discarded.get_or_insert((tree.clone(), Vec::new())))
        };
        if let Some(trouble) = reply.trouble {
            // It may have stopped in the middle of an edit. One that got only the cycle's last minutes is not blamed.
            outcome.counts =
                matches!(trouble, Trouble::Failed(_)) || time >= seat.agent.call_timeout() || task.spent.calls == 0;
            note(outcome, format!("the agent {trouble}, so its edits were discarded"));
            discard(outcome);
            return Ok(Ending::Blocked);
        }
        if let Some(question) = answer.question {
            note(outcome, format!("the agent asks: {question}"));
            outcome.question = Some(question);
            discard(outcome);
            return Ok(Ending::Blocked);
        }
        if let Some(unblocker) = answer.blocked {
            note(outcome, format!("the agent gave up, and needs: {unblocker}"));
            discard(outcome);
            return Ok(Ending::Blocked);
        }
        let argument = answer.argument;
        let key =
            Digest::of([tip.subject.tree.as_str(), tree.as_str(), if argument.is_some() { "argued" } else { "" }]);
        let earlier = task.record.attempts.iter().skip(task.record.forgiven);
        let dead_end = if earlier.chain([&outcome.attempt]).any(|attempt| attempt.refused.contains(&key)) {
            Some("it offered a change that was refused before")
        } else if tree == tip.subject.tree || (tree == last && argument.is_none()) {
            Some("it changed nothing")
        } else if task.declined.contains(&judge.repo().change(&tip.subject.tree, &tree)?.fingerprint()) {
            Some("it offered a change that a person has turned down")
        } else {
            None
        };
        if let Some(why) = dead_end {
            note(outcome, format!("round {round}: {why}"));
            return Ok(Ending::Blocked);
        }

        last = tree.clone();
        let judgement = judge.candidate(tip, tree, Author::Agent { target: claim, argued: argument.is_some() })?;
        if judgement.head.matrix.standing(claim).is_some_and(|standing| standing.verdict == Verdict::Red) {
            matrix = judgement.head.matrix.clone();
        }
        objections.clone_from(&judgement.worse);
        if judgement.result() == GateResult::Fail {
            note(outcome, format!("round {round} was refused: {}", reasons(&objections)));
            outcome.attempt.refused.push(key);
            outcome.discarded = Some((last.clone(), judgement.worse));
            continue;
        }
        let gain = progress(claim, &tip.matrix, &judgement.head.matrix).unwrap_or_default();
        outcome.attempt.observed.push(format!("round {round}: {gain}"));
        let is_finished =
            judgement.head.matrix.verdict(claim) != Some(Verdict::Red) || judgement.result() == GateResult::Held;
        let left = |judgement: &Judgement| judgement.head.matrix.standing(claim).map(|standing| standing.remaining);
        if outcome.best.as_ref().is_none_or(|best| left(&judgement) < left(&best.judgement)) {
            outcome.best = Some(Candidate { judgement, argument });
        }
        if is_finished {
            return Ok(Ending::Completed);
        }
    }
    let left = outcome.best.as_ref().map_or(&tip.matrix, |best| &best.judgement.head.matrix).standing(claim);
    outcome.attempt.observed.extend(left.map(|standing| format!("still {}: {}", standing.verdict, standing.detail)));
    Ok(Ending::MaxRounds)
}

/// Such as `[findings-rose] SIM101 findings in a.py rose from 0 to 1`.
pub fn reasons(objections: &[Objection]) -> String {
    let is_telling = |objection: &&Objection| objections.len() == 1 || objection.rule != Rule::NoProgress;
    some_of(
        objections.iter().filter(is_telling).map(|objection| format!("[{}] {}", objection.rule, objection.message)),
        3,
    )
}
