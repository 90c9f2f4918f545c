//! SELECT: experts propose apart, the gate measures each change, and an arbiter weighs them.

use anyhow::Result;
use serde_json::json;

use super::{
    Candidate, Sitting,
    round::{self, Round},
};
use crate::{
    agent::{
        roster::Expert,
        ruling::{Proposal, Ruling},
    },
    cycle::clerk::Lapse,
    gate::proof::progress,
    model::{objection::reasons, role::Role, rule::Rule, sentinel::Sign, text::clip},
    store::state::Ending,
};

const MOST_PATCH_BYTES: usize = 30_000;

pub enum Next {
    End(Ending),
    /// With the arbiter's synthesis, if there is one.
    Sculpt(Option<String>),
}

struct Entry {
    expert: Expert,
    proposal: Proposal,
    candidate: Option<Candidate>,
}

pub fn sit(sitting: &mut Sitting) -> Result<Next> {
    let Some(roster) = &sitting.task.roster else { return Ok(Next::Sculpt(None)) };
    let (experts, arbiter) = (roster.experts.clone(), roster.arbiter.clone());
    let seated = experts.iter().map(Expert::to_string).collect::<Vec<_>>().join(", ");
    sitting.clerk.note(format!("the panel is {seated}, with {arbiter} as arbiter"));
    sitting.outcome.rounds = 1;

    // An outage half way must not lose a change that has passed.
    let mut entries = Vec::new();
    let ruled = hear(sitting, experts, &mut entries).and_then(|()| rule(sitting, &arbiter, &entries));
    let (ruling, error) = match ruled {
        Ok(ruling) => (ruling, None),
        Err(error) => (Err(Lapse::CutShort("it was broken off".into())), Some(error)),
    };
    let proposals = entries.iter().map(|entry| json!({"expert": entry.expert, "proposal": entry.proposal}));
    sitting.outcome.panel =
        Some(json!({"proposals": Vec::from_iter(proposals), "arbiter": arbiter, "ruling": ruling.as_ref().ok()}));
    let ruling = ruling.inspect_err(|lapse| {
        sitting.clerk.note(format!("the panel does not count: {lapse}"));
        sitting.outcome.panel_fault = Some(lapse.to_string());
    });
    let is_unheard = entries.is_empty() && matches!(ruling, Err(Lapse::NoBudget));
    let ruling = ruling.ok();
    choose(sitting, entries, ruling.as_ref());
    error.map_or(Ok(()), Err)?;

    let (task, outcome) = (&*sitting.task, &mut *sitting.outcome);
    let needs_change = task.claim.is_gap() || task.aim.as_ref().is_some_and(|aim| aim.needs_change);
    let is_done = outcome.best.as_ref().map_or(!needs_change, |best| best.is_final(&task.claim));
    let synthesis = ruling.map(|ruling| ruling.synthesis);
    outcome.is_excused = is_unheard && sitting.clerk.trace.iter().all(|step| step.signs.is_empty());
    Ok(if outcome.question.is_some() || is_unheard {
        Next::End(Ending::Blocked)
    } else if is_done && synthesis.as_ref().is_none_or(|synthesis| synthesis.further_work.is_none()) {
        Next::End(Ending::Completed)
    } else {
        Next::Sculpt(
            synthesis.map(|it| format!("{}\n{}\n{}", it.decision, it.rationale, it.further_work.unwrap_or_default())),
        )
    })
}

/// Each expert gets the same tree and the same journal, so none learns of another's work.
fn hear(sitting: &mut Sitting, experts: Vec<Expert>, entries: &mut Vec<Entry>) -> Result<()> {
    let tip = sitting.task.tip.clone();
    let mut refused = Vec::new();
    for expert in experts {
        let label = char::from(b'A' + entries.len() as u8).to_string();
        let seat = sitting.seat(tip.rules(), &tip.subject.tree, &expert.agent, Role::Expert)?;
        let brief = sitting.brief(&seat, &tip.matrix, json!({"expert": expert}))?;
        let (round, word) = round::play(sitting, &seat, &brief, &tip.subject.tree, &expert.to_string())?;
        // Two who work apart may well make the same mistake, and that is no loop.
        refused.append(&mut sitting.outcome.refused);
        let (judgement, measured) = match &round {
            _ if sitting.outcome.question.is_some() => break,
            Round::Unplayed => break,
            Round::Stopped if word.proposal.is_none() => continue,
            Round::Stopped => (None, "There is no change to measure.".to_owned()),
            Round::Refused(judgement) => (Some(&**judgement), format!("Refused: {}", reasons(&judgement.worse))),
            Round::Accepted(candidate) => {
                let gain = progress(&sitting.task.claim, &tip.matrix, &candidate.judgement.head.matrix);
                let gain = gain.as_deref().unwrap_or("nothing got worse");
                (Some(&candidate.judgement), format!("{}: {gain}", candidate.judgement.result()))
            }
        };
        let shown =
            judgement.filter(|judgement| judgement.worse.iter().all(|objection| objection.rule != Rule::Secret));
        let patch =
            shown.map(|it| sitting.task.judge.repo().patch(&tip.subject.tree, &it.head.subject.tree)).transpose()?;
        let text =
            format!("{}\n\n{}", word.proposal.unwrap_or_default(), clip(&patch.unwrap_or_default(), MOST_PATCH_BYTES));
        let candidate = if let Round::Accepted(candidate) = round { Some(*candidate) } else { None };
        entries.push(Entry { expert, proposal: Proposal { label, measured, text: text.trim().to_owned() }, candidate });
    }
    sitting.outcome.refused = refused;
    Ok(())
}

fn rule(sitting: &mut Sitting, arbiter: &str, entries: &[Entry]) -> Result<Result<Ruling, Lapse>> {
    if !sitting.task.budget.allows(Role::Arbiter) {
        return Ok(Err(Lapse::NoBudget));
    } else if sitting.outcome.question.is_some() {
        return Ok(Err(Lapse::Fault("an expert asked for a person".into())));
    } else if entries.len() < 2 {
        return Ok(Err(Lapse::Fault("fewer than two experts made a proposal".into())));
    }
    let (tip, proposals) =
        (sitting.task.tip.clone(), Vec::from_iter(entries.iter().map(|entry| entry.proposal.clone())));
    let seat = sitting.seat(tip.rules(), &tip.subject.tree, arbiter, Role::Arbiter)?;
    let brief = sitting.brief(&seat, &tip.matrix, json!({"proposals": proposals}))?;
    let ruling = sitting.clerk.consult(sitting.site, &seat, &brief, |ruling: &Ruling, _| ruling.fault(&proposals))?;
    let Ok(Ruling { synthesis, rejected, question, lacking, risk, skills, .. }) = &ruling else { return Ok(ruling) };

    let named = |label: &str| {
        let entry = entries.iter().find(|entry| entry.proposal.label == label)?;
        Some(format!("{label} ({})", entry.expert))
    };
    let chosen = synthesis.chosen.as_deref().and_then(named).unwrap_or_else(|| "no proposal".into());
    sitting.clerk.note(format!("the arbiter chose {chosen}: {} {}", synthesis.decision, synthesis.rationale));
    let log = rejected.iter().filter_map(|it| Some(format!("rejected {}: {}", named(&it.proposal)?, it.reason)));
    log.for_each(|line| sitting.clerk.note(line));
    sitting.note_skills(&seat, skills);
    sitting.outcome.lacking = lacking.clone().or(sitting.outcome.lacking.take());
    sitting.outcome.risk.clone_from(risk);
    if let Some(question) = question {
        sitting.clerk.saw(Sign::Asked);
        sitting.clerk.note(format!("the arbiter asks: {question}"));
        sitting.outcome.question = Some(clip(question, 4000));
    }
    Ok(ruling)
}

/// Keeps the change that measures best. The arbiter's choice only settles a tie.
fn choose(sitting: &mut Sitting, entries: Vec<Entry>, ruling: Option<&Ruling>) {
    // What is asked of a person is not staged meanwhile.
    if sitting.outcome.question.is_some() {
        return;
    }
    let (chosen, mut favourite) = (ruling.and_then(|ruling| ruling.synthesis.chosen.as_ref()), None);
    for Entry { proposal, candidate, .. } in entries {
        let is_chosen = chosen == Some(&proposal.label);
        // No measurement tells one rework from another, so there the arbiter's word stands.
        let may_stand = is_chosen || sitting.task.claim.is_gap() || ruling.is_none();
        let Some(candidate) = candidate.filter(|_| may_stand) else { continue };
        if is_chosen {
            favourite = Some(candidate.judgement.head.subject.tree.clone());
        }
        sitting.keep(candidate, is_chosen);
    }
    let kept = sitting.outcome.best.as_ref().map(|best| &best.judgement.head.subject.tree);
    if ruling.is_some() && kept.is_some() && kept != favourite.as_ref() {
        sitting.clerk.note("a change that the arbiter did not choose measures best, and is kept".into());
    }
}
