//! One attempt on one gap: a sculptor's rounds, with a panel before them if the route says so.
//!
//! It sees only its [`Task`] and changes no branch, so any number can run at once.

mod panel;
mod round;
mod sculpt;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{budget::Budget, clerk::Clerk, staging::Judge};
use crate::{
    agent::{
        Seat,
        brief::{Aim, Briefs, Gap},
        roster::Roster,
        skills::{self, Recommendations},
    },
    gate::Judgement,
    model::{
        claim::Claim,
        ids::{Digest, TreeId},
        matrix::Matrix,
        objection::Objection,
        role::Role,
        verdict::{GateResult, Verdict},
    },
    probe::{Known, site::Site},
    store::{
        rules::Rules,
        source::Files,
        state::{Ending, Record},
    },
};

pub struct Task<'a> {
    pub judge: Judge<'a>,
    /// What the attempt starts from. Reruns may show that some of its verdicts are flaky.
    pub tip: Known,
    pub claim: Claim,
    pub sculptor: String,
    /// The panel, on the SELECT route.
    pub roster: Option<Roster>,
    /// Why it takes this route.
    pub reason: String,
    pub aim: Option<Aim>,
    /// The claim's fixes, when it is closed and they are to be reworked.
    pub staged: Option<String>,
    pub record: Record,
    pub declined: BTreeSet<Digest>,
    pub budget: Budget,
}

/// A change that passed the gate or is held by it.
pub struct Candidate {
    pub judgement: Judgement,
    pub agent: String,
    pub argument: Option<String>,
    pub risk: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub rounds: usize,
    /// Whether the attempt never had its fair chance, and so does not count against the gap.
    pub is_excused: bool,
    #[serde(skip)]
    pub best: Option<Candidate>,
    /// Each change that was refused, hashed together with the tree that it was made on.
    pub refused: Vec<Digest>,
    /// The last change that was not accepted, and what the gate had against it.
    #[serde(skip)]
    pub discarded: Option<(TreeId, Vec<Objection>)>,
    pub question: Option<String>,
    pub lacking: Option<String>,
    /// A defect that the arbiter or a sculptor admitted. The silence of a later round does not take it back.
    pub risk: Option<String>,
    /// What the panel proposed and ruled, for the decision record.
    pub panel: Option<Value>,
    /// Why the panel does not count.
    pub panel_fault: Option<String>,
    #[serde(skip)]
    pub skills: Option<Recommendations>,
}

/// What the seats of one attempt work with.
struct Sitting<'s, 'a> {
    task: &'s mut Task<'a>,
    site: &'s Site<'s>,
    clerk: &'s mut Clerk<'a>,
    outcome: &'s mut Outcome,
    briefs: Briefs,
}

/// After an `Err`, which is no fault of the gap, `outcome` still holds what was finished.
pub fn run<'a>(task: &mut Task<'a>, site: &Site, clerk: &mut Clerk<'a>, outcome: &mut Outcome) -> Result<Ending> {
    let briefs = Briefs::load(Files::Tree(task.judge.repo(), &task.tip.subject.tree), task.tip.rules())?;
    clerk.notes.push(task.reason.clone());
    let mut sitting = Sitting { task, site, clerk, outcome, briefs };
    if sitting.task.roster.is_none() {
        return sculpt::rounds(&mut sitting, None);
    }
    match panel::sit(&mut sitting)? {
        panel::Next::End(ending) => Ok(ending),
        panel::Next::Sculpt(synthesis) => sculpt::rounds(&mut sitting, synthesis),
    }
}

impl Candidate {
    /// Lower is better.
    fn rank(&self, claim: &Claim) -> (Option<usize>, bool) {
        let left = self.judgement.head.matrix.standing(claim).map(|standing| standing.remaining);
        (left, self.judgement.result() == GateResult::Held)
    }

    /// Whether no further round could help.
    fn is_final(&self, claim: &Claim) -> bool {
        self.judgement.head.matrix.verdict(claim) != Some(Verdict::Red) || self.judgement.result() == GateResult::Held
    }
}

impl Sitting<'_, '_> {
    /// A fresh agent in a fresh checkout of the tree.
    fn seat<'r>(&mut self, rules: &'r Rules, tree: &TreeId, agent: &str, role: Role) -> Result<Seat<'r>> {
        self.site.prepare(tree, rules, self.task.judge.bench.progress)?;
        if self.outcome.skills.is_none() {
            let (claim, project) = (&self.task.claim, self.site.root().join(&rules.prefix));
            let items = [skills::work_item(claim)];
            self.outcome.skills = Some(skills::recommend(rules, self.site, &project, claim.id.as_str(), &items)?);
        }
        Seat::take(self.site, rules, agent, role)
    }

    /// The brief for a seat's role, from `values` and what all roles are told. `matrix` measures its tree.
    fn brief(&self, seat: &Seat, matrix: &Matrix, mut values: Value) -> Result<String> {
        let Task { claim, tip, record, aim, staged, .. } = &*self.task;
        let (journal, aim, staged) = (record.journal().join("\n"), aim.clone(), staged.clone());
        values["gap"] = json!(Gap { journal, aim, staged, ..Gap::new(claim, tip.rules(), matrix) });
        let record = format!("skills/{}.json", claim.id);
        values["skills"] = json!(self.outcome.skills.as_ref().map(|skills| skills.section(seat.name, Some(&record))));
        self.briefs.render(&format!("{}.md", seat.role), &values)
    }

    fn note_skills(&mut self, seat: &Seat, said: &[skills::Use]) {
        for line in self.outcome.skills.iter().flat_map(|skills| skills.usage(seat.name, said)) {
            if !self.clerk.skills.contains(&line) {
                self.clerk.skills.push(line);
            }
        }
    }

    /// Keeps the candidate unless the best so far measures better. A tie goes to it only if `is_preferred`.
    fn keep(&mut self, candidate: Candidate, is_preferred: bool) {
        let rank = candidate.rank(&self.task.claim);
        let best = self.outcome.best.as_ref().map(|best| best.rank(&self.task.claim));
        if best.is_none_or(|best| rank < best || (rank == best && is_preferred)) {
            self.outcome.best = Some(candidate);
        }
    }
}
