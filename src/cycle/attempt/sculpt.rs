//! REFINE: one fresh agent works in rounds, and is told after each what the gate saw.

use anyhow::Result;
use serde_json::json;

use super::{
    Sitting,
    round::{self, Round},
};
use crate::{
    agent::brief,
    model::{role::Role, verdict::Verdict},
    store::state::Ending,
};

/// It starts from the best change so far, with what a panel concluded if one sat.
pub fn rounds(sitting: &mut Sitting, synthesis: Option<String>) -> Result<Ending> {
    let (rules, claim) = (sitting.task.tip.subject.rules.clone(), sitting.task.claim.clone());
    let start = sitting.outcome.best.as_ref().map_or(&sitting.task.tip, |best| &best.judgement.head);
    let (mut tree, mut matrix, mut objections) = (start.subject.tree.clone(), start.matrix.clone(), String::new());
    // An expert's change is built on, and so is its risk.
    let inherited = sitting.outcome.best.as_ref().and_then(|best| best.risk.clone());
    sitting.outcome.risk = sitting.outcome.risk.take().or(inherited);
    let seat = sitting.seat(&rules, &tree, &sitting.task.sculptor.clone(), Role::Sculptor)?;
    // A panel's proposals are one round, and leave at least one more.
    let first = sitting.outcome.rounds + 1;
    let rounds = rules.config.limits.rounds.max(first);
    for round in first..=rounds {
        let values = json!({"round": round, "rounds": rounds, "objections": objections, "synthesis": synthesis});
        let brief = sitting.brief(&seat, &matrix, values)?;
        let (played, word) = round::play(sitting, &seat, &brief, &tree, &format!("round {round}"))?;
        sitting.outcome.risk = word.risk.or(sitting.outcome.risk.take());
        sitting.outcome.rounds += usize::from(!matches!(played, Round::Unplayed));
        let judgement = match &played {
            Round::Unplayed => {
                sitting.outcome.is_excused = round == 1;
                break;
            }
            Round::Stopped if sitting.outcome.best.as_ref().is_some_and(|best| best.is_final(&claim)) => {
                return Ok(Ending::Completed);
            }
            Round::Stopped => return Ok(Ending::Blocked),
            Round::Refused(judgement) => judgement,
            Round::Accepted(candidate) => &candidate.judgement,
        };
        (tree, objections) = (judgement.head.subject.tree.clone(), brief::objections(&judgement.worse));
        if judgement.head.matrix.verdict(&claim) == Some(Verdict::Red) {
            matrix = judgement.head.matrix.clone();
        }
        if let Round::Accepted(candidate) = played {
            let is_final = candidate.is_final(&claim);
            sitting.keep(*candidate, is_final);
            if is_final {
                return Ok(Ending::Completed);
            }
        }
    }
    let best = sitting.outcome.best.as_ref().map_or(&sitting.task.tip, |best| &best.judgement.head);
    let left = best.matrix.standing(&claim).filter(|standing| standing.verdict != Verdict::Green);
    sitting.clerk.notes.extend(left.map(|standing| {
        format!("still {}: {}", standing.verdict, standing.detail).trim_end_matches([':', ' ']).to_owned()
    }));
    Ok(Ending::MaxRounds)
}
