//! A matrix against its base's: what got worse, what got better, and what was wrong already.

use super::{census, claims, findings};
use crate::{
    model::{
        approval::{Approvals, Edit, digest_of},
        change::Change,
        matrix::{Run, SuiteRun},
        objection::Objection,
        reading::Reading,
        rule::Rule,
        score::Debt,
        verdict::Verdict,
    },
    probe::{Known, Parts},
};

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub base: Option<&'a Known>,
    pub head: &'a Known,
    pub change: &'a Change,
    /// Whether every test of the base must still run.
    pub is_strict: bool,
}

#[derive(Default)]
pub struct Tally {
    pub worse: Vec<Objection>,
    pub holds: Vec<Objection>,
    pub inherited: Vec<Objection>,
    /// Weaknesses that stop nothing, and cost score unless a person approves them.
    pub blemishes: Vec<Objection>,
    pub better: Vec<String>,
    /// Debts that no objection stands for.
    pub debts: Vec<Debt>,
    /// What to measure again before believing that it got worse, or better.
    pub losses: Parts,
    pub gains: Parts,
}

impl Tally {
    pub fn extend(&mut self, other: Self) {
        self.worse.extend(other.worse);
        self.holds.extend(other.holds);
        self.inherited.extend(other.inherited);
        self.blemishes.extend(other.blemishes);
        self.better.extend(other.better);
        self.debts.extend(other.debts);
    }

    /// Drops the objections that people have approved.
    pub fn lift(&mut self, approvals: &Approvals) {
        for objections in [&mut self.worse, &mut self.holds, &mut self.blemishes] {
            objections.retain_mut(|objection| {
                let is_liftable = !objection.edits.is_empty();
                objection.edits = approvals.pending(&objection.edits);
                !is_liftable || !objection.edits.is_empty()
            });
        }
    }

    /// A fault fails the gate unless the base has it too.
    pub fn fault(&mut self, objection: Objection, is_inherited: bool) {
        if is_inherited { &mut self.inherited } else { &mut self.worse }.push(objection);
    }
}

impl Comparison<'_> {
    pub fn tally(self) -> Tally {
        let mut tally = Tally::default();
        for (name, run) in &self.head.matrix.suites {
            self.suite(name, run, &mut tally);
        }
        self.harnesses(&mut tally);
        claims::compare(self, &mut tally);
        tally
    }

    fn suite(self, name: &str, run: &SuiteRun, tally: &mut Tally) {
        let before = self.base.and_then(|base| base.matrix.suites.get(name));
        let mut unmeasured = |side: &str, run: &Run| {
            let message = format!("suite {name} is {} {side}, so nothing was compared: {}", run.verdict, run.detail());
            let edit = unmeasured(name, self.change, self.head);
            tally.holds.push(Objection::new(Rule::NothingMeasured, message).showing(&run.output).lifted_by([edit]));
        };
        match (before, run) {
            (Some(SuiteRun::Unread(_)), SuiteRun::Unread(run)) => unmeasured("on both sides", run),
            (_, SuiteRun::Unread(run)) => tally.worse.push(no_verdict(&format!("suite {name}"), run)),
            (Some(SuiteRun::Unread(old)), SuiteRun::Read(now))
                if old.strayed || findings::unclaimed(name, now, self.head.rules()).next().is_some() =>
            {
                unmeasured("at the base", old);
            }
            (_, SuiteRun::Read(now)) => {
                if let Some(SuiteRun::Unread(_)) = before {
                    tally.better.push(format!("suite {name} runs again"));
                }
                let before = before.and_then(SuiteRun::measured);
                // A suite may change its kind of report, and then what it had before is simply gone.
                let has =
                    |kind: fn(&Reading) -> bool| kind(now.reading()) || before.is_some_and(|old| kind(old.reading()));
                if has(|reading| matches!(reading, Reading::Tests(_))) {
                    census::compare(self, name, before, now, tally);
                }
                findings::compare(self, name, before, now, tally);
            }
        }
    }

    fn harnesses(self, tally: &mut Tally) {
        for (suite, runs) in &self.head.matrix.harnesses {
            for (line, run) in runs.iter().filter(|(_, run)| !matches!(run.verdict, Verdict::Green | Verdict::Flaky)) {
                let before = self.base.and_then(|base| base.matrix.harnesses.get(suite)?.get(line));
                let is_inherited = before.is_some_and(|before| before.verdict != Verdict::Green);
                let message = format!("the harness of suite {suite}, `{line}`, fails: {}", run.detail());
                tally.fault(Objection::new(Rule::HarnessFailed, message).showing(&run.output), is_inherited);
                tally.losses.harnesses.extend((!is_inherited).then(|| suite.clone()));
            }
        }
    }
}

pub fn no_verdict(what: &str, run: &Run) -> Objection {
    let rule = match run.verdict {
        Verdict::Stale => Rule::Stale,
        Verdict::Skip => Rule::Skipped,
        _ => Rule::Broken,
    };
    Objection::new(rule, format!("{what} is {}: {}", run.verdict, run.detail())).showing(&run.output)
}

/// What a person approves when they vouch for a change that nothing measured: that very change.
pub fn unmeasured(suite: &str, change: &Change, head: &Known) -> Edit {
    let after = if change.is_empty() { head.subject.tree.to_string() } else { digest_of(&change.edits()).to_string() };
    Edit { subject: format!("unmeasured by {suite}"), before: String::new(), after }
}
