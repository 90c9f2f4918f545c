//! One round: a change by an agent, then one check of it.

use anyhow::Result;

use super::{Candidate, Sitting};
use crate::{
    agent::{Answer, Seat, word::Word},
    cycle::clerk::Lapse,
    gate::{Author, Judgement, proof::progress},
    host::process,
    model::{
        change::Change,
        claim::{Claim, Probe},
        ids::{Digest, TreeId},
        objection::reasons,
        sentinel::Sign,
        text::clip,
        verdict::GateResult,
    },
    probe::Known,
};

const REPEATED: &str = "it offered a change that was refused before";

pub enum Round {
    /// The budget allowed no call.
    Unplayed,
    /// Nothing was put to the gate.
    Stopped,
    Refused(Box<Judgement>),
    Accepted(Box<Candidate>),
}

/// `last` is the tree that the agent found. `name` is the round's in the journal.
pub fn play(sitting: &mut Sitting, seat: &Seat, brief: &str, last: &TreeId, name: &str) -> Result<(Round, Word)> {
    let answer = match sitting.clerk.ask::<Word>(seat, brief)? {
        Err(Lapse::NoBudget) => {
            sitting.clerk.note(Lapse::NoBudget.to_string());
            return Ok((Round::Unplayed, Word::default()));
        }
        answer => answer,
    };
    let tree = match sitting.site.snapshot() {
        Ok(tree) => tree,
        Err(error) if process::interrupted() => return Err(error),
        Err(error) => {
            sitting.clerk.note(format!("it left a tree that git cannot read: {error}"));
            return Ok((Round::Stopped, Word::default()));
        }
    };
    let (word, stop) = hear(sitting, seat, answer);
    if let Some(why) = stop {
        sitting.clerk.note(why);
        if tree != *last {
            sitting.outcome.discarded.get_or_insert((tree, Vec::new()));
        }
        return Ok((Round::Stopped, word));
    }
    Ok((check(sitting, seat, &word, tree, last, name)?, word))
}

/// What the agent said, and why its edits are not to be judged, if they are not.
fn hear(sitting: &mut Sitting, seat: &Seat, answer: Result<Answer<Word>, Lapse>) -> (Word, Option<String>) {
    let word = match answer {
        Ok(Answer::Given(word)) => word,
        Ok(Answer::Missing) => Word::default(),
        Ok(Answer::Malformed(why)) => {
            sitting.clerk.note(format!("its answer is malformed, and was ignored: {why}"));
            sitting.clerk.saw(Sign::Malformed);
            Word::default()
        }
        // It may have stopped in the middle of an edit.
        Err(lapse) => {
            sitting.outcome.is_excused = matches!(lapse, Lapse::CutShort(_)) && sitting.outcome.rounds == 0;
            return (Word::default(), Some(format!("{lapse}, so its edits were discarded")));
        }
    };
    sitting.note_skills(seat, &word.skills);
    sitting.outcome.lacking = word.lacking.clone().or(sitting.outcome.lacking.take());
    if let Some(question) = &word.question {
        sitting.clerk.saw(Sign::Asked);
        sitting.outcome.question = Some(clip(question, 4000));
    }
    let asks = word.question.as_ref().map(|question| format!("the agent asks: {question}"));
    let stop = asks.or_else(|| Some(format!("the agent gave up, and needs: {}", word.blocked.as_ref()?)));
    (word, stop)
}

fn check(sitting: &mut Sitting, seat: &Seat, word: &Word, tree: TreeId, last: &TreeId, name: &str) -> Result<Round> {
    let Sitting { task, clerk, outcome, .. } = sitting;
    let (start, argued) = (&task.tip.subject.tree, word.argument.is_some());
    let key = Digest::of([start.as_str(), tree.as_str(), if argued { "argued" } else { "" }]);
    let dead_end = if outcome.refused.contains(&key) {
        clerk.saw(Sign::Repeated);
        Some(REPEATED)
    } else if tree == *start || (tree == *last && !argued) {
        Some("it changed nothing")
    } else if task.declined.contains(&task.judge.repo().change(start, &tree)?.fingerprint()) {
        Some("it offered a change that a person has turned down")
    } else {
        None
    };
    if let Some(why) = dead_end {
        clerk.note(format!("{name}: {why}"));
        return Ok(Round::Stopped);
    }

    let judgement = task.judge.candidate(&mut task.tip, tree.clone(), Author::Agent { target: &task.claim, argued })?;
    if judgement.result() == GateResult::Fail {
        // An earlier attempt's refusal may have been an outage's, so it counts only now that it is measured again.
        if task.record.attempts.iter().skip(task.record.forgiven).any(|attempt| attempt.refused.contains(&key)) {
            clerk.saw(Sign::Repeated);
            clerk.note(format!("{name}: {REPEATED}"));
            return Ok(Round::Stopped);
        }
        clerk.note(format!("{name} was refused: {}", reasons(&judgement.worse)));
        outcome.refused.push(key);
        outcome.discarded = Some((tree, judgement.worse.clone()));
        return Ok(Round::Refused(Box::new(judgement)));
    }
    if strays(&task.claim, &task.tip, &judgement.change) {
        clerk.saw(Sign::Strayed);
    }
    let gain = progress(&task.claim, &task.tip.matrix, &judgement.head.matrix);
    clerk.notes.push(format!("{name}: {}", gain.as_deref().unwrap_or("nothing got worse")));
    let (argument, risk) = (word.argument.as_deref().map(|text| clip(text, 4000)), word.risk.clone());
    Ok(Round::Accepted(Box::new(Candidate { judgement, agent: seat.name.to_owned(), argument, risk })))
}

/// Only `inputs` and findings say which files a claim is about. Any file may bear on a test.
fn strays(claim: &Claim, tip: &Known, change: &Change) -> bool {
    let mut paths = change.files.iter().map(|file| &file.path);
    match (&claim.probe, tip.matrix.measured(&claim.suite)) {
        (Some(Probe::Findings { .. }), Some(run)) if claim.is_gap() => {
            let findings = run.findings_of(claim);
            let own: std::collections::HashSet<_> = findings.iter().map(|finding| &finding.place.path).collect();
            paths.any(|path| !own.contains(path))
        }
        _ => !claim.inputs.is_empty() && paths.any(|path| !claim.inputs.matches(tip.rules().local(path))),
    }
}
