//! Compares a matrix with its base's, and a change with the rules.

mod census;
mod claims;
pub mod command;
mod compare;
mod debts;
pub mod fidelity;
mod findings;
pub mod flaky;
pub mod frontier;
mod guards;
mod loosened;
mod must_fail;
pub mod proof;
pub mod shard;
pub mod strict;
pub mod summary;
#[cfg(test)]
mod tests;
pub mod weakness;

use std::collections::BTreeMap;

use anyhow::Result;

pub use self::compare::no_verdict;
use self::{
    compare::{Comparison, Tally},
    loosened::Loosening,
};
use crate::{
    model::{
        approval::Approvals,
        change::Change,
        claim::{Claim, Status},
        ids::{ClaimId, CommitId},
        matrix::Matrix,
        objection::{Held, Objection},
        rule::Rule,
        score::Debt,
        verdict::{GateResult, Verdict},
    },
    probe::{Bench, Known, Selection, Subject},
};

/// Who made a change, which decides the rules that bind it.
#[derive(Clone, Copy, PartialEq)]
pub enum Author<'a> {
    Person,
    /// A person who brings the first config. It serves for the base too.
    Adopter,
    /// The staging branch as a whole. Each of its fixes has been judged as a candidate.
    Loop,
    /// Some other agent's pull request: `--strict`.
    Machine,
    /// One of the loop's agents, who may have argued for an edit that is otherwise refused.
    Agent {
        target: &'a Claim,
        argued: bool,
    },
    /// A suite's `fix` command, which is the maintainer's own.
    Fix {
        target: &'a Claim,
    },
}

impl<'a> Author<'a> {
    fn target(self) -> Option<&'a Claim> {
        match self {
            Self::Agent { target, .. } | Self::Fix { target } => Some(target),
            _ => None,
        }
    }

    fn is_model(self) -> bool {
        matches!(self, Self::Machine | Self::Agent { .. })
    }
}

pub struct Gate<'a> {
    pub base_bench: &'a Bench<'a>,
    pub head_bench: &'a Bench<'a>,
    pub approvals: &'a Approvals,
    /// For each claim, a commit of the tree on which it was seen RED.
    pub seen_red: &'a BTreeMap<ClaimId, CommitId>,
}

pub struct Judgement {
    pub worse: Vec<Objection>,
    /// Objections that a person can lift.
    pub holds: Vec<Objection>,
    pub inherited: Vec<Objection>,
    pub better: Vec<String>,
    pub debts: Vec<Debt>,
    pub change: Change,
    /// The head under the rules in force. Its matrix is empty if the diff alone refused a candidate.
    pub head: Known,
}

/// A candidate that the gate has passed. Nothing else can be staged, and only the gate makes one.
pub struct Passed(Judgement);

impl Passed {
    pub fn judgement(&self) -> &Judgement {
        &self.0
    }

    pub fn into_head(self) -> Known {
        self.0.head
    }
}

impl Judgement {
    pub fn result(&self) -> GateResult {
        if !self.worse.is_empty() {
            GateResult::Fail
        } else if !self.holds.is_empty() {
            GateResult::Held
        } else {
            GateResult::Pass
        }
    }

    /// Each hold as an item of its own, for a person to approve one by one.
    pub fn held(&self) -> Vec<Held> {
        self.holds.iter().map(|reason| Held::new(vec![reason.clone()])).collect()
    }

    pub fn passed(self) -> Result<Passed, Box<Self>> {
        if self.result() == GateResult::Pass { Ok(Passed(self)) } else { Err(Box::new(self)) }
    }
}

impl Gate<'_> {
    /// Judges a tree with no base: whatever is wrong must be covered by an open claim.
    pub fn judge_alone(&self, head: Subject) -> Result<Judgement> {
        let mut head = Known { matrix: self.head_bench.measure(&head, &Selection::All)?, subject: head };
        let change = Change::default();
        let tally = self.settle(None, &mut head, &change, false, false)?;
        Ok(self.conclude(tally, change, head))
    }

    /// Judges a change by its base's rules. Reruns may show that some of the base's verdicts are flaky.
    /// `measured` is the head's matrix, if that is known already.
    pub fn judge(
        &self,
        base: &mut Known,
        head: Subject,
        author: Author,
        measured: Option<&Matrix>,
    ) -> Result<Judgement> {
        let change = self.head_bench.project.repo.change(&base.subject.tree, &head.tree)?;
        let (mut tally, tests_may_change) = guards::review(&change, base, &Matrix::default(), author, self.approvals);
        if author.target().is_some() && !tally.worse.is_empty() {
            return Ok(self.conclude(tally, change, Known { subject: head, matrix: Matrix::default() }));
        }
        // A candidate is measured by the base's ledger, and the guards keep it from the probes.
        let (edited, loosenings) = match author {
            Author::Agent { .. } | Author::Fix { .. } | Author::Adopter => Default::default(),
            _ => loosened::find(self, base, &head, &change)?,
        };
        let mut head = match author.target().filter(|_| measured.is_none()) {
            Some(target) => self.measure_target_first(base, head, target, &change)?,
            None => self.measure(base, &head, &loosenings, measured)?,
        };
        if measured.is_none() {
            self.verify_closes(base, &mut head, author)?;
        }
        if author.is_model() {
            // Some rules see more once they know what the head reports.
            tally = guards::review(&change, base, &head.matrix, author, self.approvals).0;
        }
        tally.holds.extend(loosenings.into_iter().map(|loosening| loosening.objection));

        let is_strict = (author.is_model() || author.target().is_some()) && !tests_may_change;
        let closes = |claim: &Claim| base.rules().claims.get(&claim.id).is_some_and(|old| old.status != claim.status);
        let confirms_gains = author.is_model() || author.target().is_some() || head.rules().claims.values().any(closes);
        tally.extend(match measured {
            Some(_) => Comparison { base: Some(base), head: &head, change: &change, is_strict }.tally(),
            None => self.settle(Some(base), &mut head, &change, is_strict, confirms_gains)?,
        });
        proof::review(
            &proof::Closes {
                base,
                head: &head,
                edited: &edited,
                seen_red: self.seen_red,
                change: &change,
                approvals: self.approvals,
            },
            author,
            &mut tally,
        );
        proof::review_work(base, &head, &change, author, is_strict, &mut tally);
        if author.is_model() && tally.worse.is_empty() {
            tally.worse.extend(must_fail::review(self, base, &head)?);
        }
        Ok(self.conclude(tally, change, head))
    }

    /// A candidate that does nothing for its own claim is refused before the other checks run.
    fn measure_target_first(&self, base: &Known, subject: Subject, target: &Claim, change: &Change) -> Result<Known> {
        let (bench, known_flaky) = (self.head_bench, base.matrix.flaky());
        let mut head = Known { matrix: bench.afresh(&subject, &Selection::of([target]))?, subject };
        head.matrix.quarantine(|id| known_flaky.contains(id));
        // A loss may prove to be a flake that hid the progress.
        let may_be_flaky =
            || !Comparison { base: Some(base), head: &head, change, is_strict: true }.tally().losses.is_empty();
        if proof::progress(target, &base.matrix, &head.matrix).is_some() || may_be_flaky() {
            let done: Vec<_> = head.matrix.checks().collect();
            let rest = Selection::All.checks(head.rules()).into_iter().filter(|check| !done.contains(check));
            head.matrix.extend(bench.measure(&head.subject, &rest.collect())?);
            head.matrix.quarantine(|id| known_flaky.contains(id));
        }
        Ok(head)
    }

    /// No claim closes on a cached verdict, or on its `inputs` alone: neither its GREEN nor the RED before it.
    fn verify_closes(&self, base: &mut Known, head: &mut Known, author: Author) -> Result<()> {
        let closes = |claim: &&Claim| match author.target() {
            Some(_) => {
                claim.is_gap()
                    && head.matrix.verdict(claim) == Some(Verdict::Green)
                    && base.matrix.verdict(claim) == Some(Verdict::Red)
            }
            None => {
                claim.status == Status::Closed
                    && base.rules().claims.get(&claim.id).is_none_or(|old| old.status != Status::Closed)
            }
        };
        let closing = Selection::of(head.rules().claims.values().filter(closes));
        let doubted = closing.checks(base.rules()).into_iter().filter(|check| base.matrix.second_hand.contains(check));
        let doubted = doubted.collect();
        self.base_bench.verify(base, &doubted)?;
        self.head_bench.verify(head, &closing)
    }

    /// Measures the head with each loosening undone, except where the old version gives no verdict.
    fn measure(
        &self,
        base: &Known,
        head: &Subject,
        loosenings: &[Loosening],
        measured: Option<&Matrix>,
    ) -> Result<Known> {
        let mut undone: Vec<_> = loosenings.iter().filter(|loosening| !loosening.repairs(&base.matrix)).collect();
        loop {
            let subject = loosened::undo(&self.head_bench.project.repo, &base.subject, head, &undone)?;
            let is_base = subject.tree == base.subject.tree;
            let mut matrix = match measured.or(is_base.then_some(&base.matrix)) {
                Some(matrix) if undone.is_empty() => matrix.clone(),
                _ => self.head_bench.measure(&subject, &Selection::All)?,
            };
            let known_flaky = base.matrix.flaky();
            matrix.quarantine(|id| known_flaky.contains(id));
            let before = undone.len();
            undone.retain(|loosening| !loosening.repairs(&matrix));
            if undone.len() == before {
                return Ok(Known { subject, matrix });
            }
        }
    }

    /// Compares, and measures again whatever the result rests on, until it stands or proves flaky.
    fn settle(
        &self,
        mut base: Option<&mut Known>,
        head: &mut Known,
        change: &Change,
        is_strict: bool,
        confirms_gains: bool,
    ) -> Result<Tally> {
        let compare = |base: Option<&Known>, head: &Known| Comparison { base, head, change, is_strict }.tally();
        let mut tally = compare(base.as_deref(), head);
        let reruns = head.rules().config.limits.reruns;
        for _ in 0..reruns {
            // A change that is refused anyway has no gains worth confirming.
            let doubted = if confirms_gains && tally.worse.is_empty() { tally.gains } else { tally.losses };
            flaky::rerun(self.head_bench, head, doubted)?;
            tally = compare(base.as_deref(), head);
        }
        // What fails every time here may by now fail at the base too, as a test that reads the clock does.
        if let Some(base) = base.as_mut().filter(|_| reruns > 0 && !tally.losses.is_empty()) {
            let earlier = base.matrix.flaky();
            flaky::rerun_base(self.base_bench, base, tally.losses.clone())?;
            let known_flaky = base.matrix.flaky();
            if known_flaky != earlier {
                // It was the moment that failed. If this tree becomes a base, that must excuse no later change.
                self.head_bench.withdraw(&head.subject, Selection::Only(tally.losses).checks(head.rules()))?;
            }
            head.matrix.quarantine(|id| known_flaky.contains(id));
            tally = compare(Some(base), head);
            if confirms_gains && tally.worse.is_empty() {
                (0..reruns).try_for_each(|_| flaky::rerun(self.head_bench, head, tally.gains.clone()))?;
                tally = compare(Some(base), head);
            }
        }
        Ok(tally)
    }

    fn conclude(&self, mut tally: Tally, change: Change, head: Known) -> Judgement {
        tally.lift(self.approvals);
        if head.matrix == Matrix::default() && tally.worse.is_empty() {
            let objection = Objection::new(Rule::NothingMeasured, "no suite has a command, and no claim has a probe");
            tally.holds.push(objection.lifted_by([compare::unmeasured("anything", &change, &head)]));
            tally.lift(self.approvals);
        }
        let debts = debts::of(&tally, &head);
        let Tally { worse, holds, inherited, better, .. } = tally;
        Judgement { worse, holds, inherited, better, debts, change, head }
    }
}
