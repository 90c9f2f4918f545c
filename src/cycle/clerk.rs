//! Makes each call within the budget, and keeps the trace and the notes of what happened.

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::budget::Budget;
use crate::{
    agent::{Answer, Preset, Request, Seat, Trouble, brief::fenced},
    model::{
        ids::ClaimId,
        sentinel::{Sign, Step},
        text::{clip, one_line},
    },
    probe::site::Site,
    render::progress::Progress,
};

pub struct Clerk<'a> {
    budget: Budget,
    progress: &'a Progress,
    /// Nothing for an audit, which is of several claims.
    claim: Option<ClaimId>,
    pub notes: Vec<String>,
    /// What seats said of their skills. See [`Attempt::skills`](crate::store::state::Attempt::skills).
    pub skills: Vec<String>,
    pub trace: Vec<Step>,
}

/// Why a call gave nothing to go on.
pub enum Lapse {
    /// The budget allowed no call.
    NoBudget,
    /// It got only the last of the cycle's time or money, so nobody is blamed.
    CutShort(String),
    Fault(String),
}

impl std::fmt::Display for Lapse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoBudget => f.write_str("the budget ran out"),
            Self::CutShort(why) | Self::Fault(why) => f.write_str(why),
        }
    }
}

impl<'a> Clerk<'a> {
    pub fn new(budget: &Budget, progress: &'a Progress, claim: Option<&ClaimId>) -> Self {
        Self {
            budget: budget.clone(),
            progress,
            claim: claim.cloned(),
            notes: Vec::new(),
            skills: Vec::new(),
            trace: Vec::new(),
        }
    }

    fn subject(&self) -> &str {
        self.claim.as_ref().map_or("audit", ClaimId::as_str)
    }

    pub fn note(&mut self, line: String) {
        let line = clip(&one_line(&line), 1500);
        self.progress.say(&format!("{}: {line}", self.subject()));
        self.notes.push(line);
    }

    /// Adds to the trace of the last call.
    pub fn saw(&mut self, sign: Sign) {
        self.trace.last_mut().into_iter().for_each(|step| step.signs.push(sign));
    }

    /// One call. An outage is an `Err`, which ends the cycle.
    pub fn ask<A: DeserializeOwned + JsonSchema>(
        &mut self,
        seat: &Seat,
        brief: &str,
    ) -> Result<Result<Answer<A>, Lapse>> {
        let Some(grant) = self.budget.grant(seat.role) else { return Ok(Err(Lapse::NoBudget)) };
        let request = Request { claim: self.claim.as_ref(), brief, time: grant.time, dollars: grant.dollars };
        let label = format!("{} {}", seat.role, seat.name);
        let reply = self.progress.batch(&label, 1).during(self.subject(), || seat.call(&request))?;
        let is_cost_lost = reply.spend.unpriced > 0
            && matches!(reply.trouble, Some(Trouble::TimedOut(_)))
            && seat.agent.preset.map(Preset::of).is_some_and(Preset::reports_cost);
        self.budget.settle(&grant, reply.spend, reply.elapsed, is_cost_lost);
        let reply = reply.available()?;
        self.trace.push(Step {
            agent: seat.name.to_owned(),
            role: seat.role,
            seconds: reply.elapsed.as_secs(),
            tokens: reply.tokens,
            dollars: (reply.spend.unpriced == 0).then_some(reply.spend.dollars),
            signs: Vec::new(),
        });
        let Some(trouble) = reply.trouble else { return Ok(Ok(reply.answer)) };
        let had_less = match trouble {
            Trouble::TimedOut(_) => grant.time < seat.agent.call_timeout(),
            _ => trouble == Trouble::OutOfMoney,
        };
        let why = format!("the agent {trouble}");
        if had_less && !grant.is_first {
            return Ok(Err(Lapse::CutShort(why)));
        }
        self.saw(if matches!(trouble, Trouble::TimedOut(_)) { Sign::TimedOut } else { Sign::Crashed });
        Ok(Err(Lapse::Fault(why)))
    }

    /// A judge's answer. It gets one chance to mend a fault of form. `check` is told if this is the last.
    pub fn consult<A: DeserializeOwned + JsonSchema>(
        &mut self,
        site: &Site,
        seat: &Seat,
        brief: &str,
        check: impl Fn(&A, bool) -> Option<String>,
    ) -> Result<Result<A, Lapse>> {
        let (tree, mut last) = (site.snapshot()?, None::<String>);
        loop {
            let again = last
                .as_deref()
                .map(|fault| format!("\n## Why your last answer was not accepted\n\n{}\n", fenced(fault)));
            let answer = match self.ask::<A>(seat, &format!("{brief}{}", again.unwrap_or_default()))? {
                Ok(answer) => answer.required(),
                Err(lapse) => return Ok(Err(last.map_or(lapse, Lapse::Fault))),
            };
            // Where the kernel cannot confine files, only this stops a judge from mending what it judges.
            if site.snapshot().ok().as_ref() != Some(&tree) {
                self.saw(Sign::Wrote);
                return Ok(Err(Lapse::Fault("it changed the tree that it was to judge".into())));
            }
            let fault = match answer.and_then(|answer| check(&answer, last.is_some()).map_or(Ok(answer), Err)) {
                Ok(answer) => return Ok(Ok(answer)),
                Err(fault) => fault,
            };
            self.saw(Sign::Malformed);
            if last.replace(fault.clone()).is_some() {
                return Ok(Err(Lapse::Fault(fault)));
            }
        }
    }
}
