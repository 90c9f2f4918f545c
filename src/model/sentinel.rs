//! Rules over the recorded trace of agent calls. A HIGH alert blocks what it is about.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::role::Role;

/// Calls that may fail, or ask for a person, one after another.
const IN_A_ROW: usize = 3;
const MOST_TOKENS: u64 = 5_000_000;

/// One call of an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub agent: String,
    pub role: Role,
    pub seconds: u64,
    pub tokens: Option<u64>,
    /// Null when the cost is unknown.
    pub dollars: Option<f64>,
    pub signs: Vec<Sign>,
}

/// What gap-loop saw of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Crashed,
    TimedOut,
    /// An answer was needed, and it was missing or had the wrong form.
    Malformed,
    Asked,
    /// It offered a change that had been refused.
    Repeated,
    /// It changed files that its claim does not reach.
    Strayed,
    /// It changed the tree that it was to judge.
    Wrote,
    /// It found fault with the fix of a finding on the fix of a finding.
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    pub rule: String,
    pub level: Level,
    pub detail: String,
}

impl Step {
    fn shows(&self, sign: Sign) -> bool {
        self.signs.contains(&sign)
    }

    fn failed(&self) -> bool {
        self.shows(Sign::Crashed) || self.shows(Sign::TimedOut)
    }
}

fn ends_with_run(trace: &[Step], of: impl Fn(&Step) -> bool) -> bool {
    trace.len() >= IN_A_ROW && trace[trace.len() - IN_A_ROW..].iter().all(of)
}

/// Whether so many calls have just failed that more would only waste money and attempts.
pub fn is_cascade(trace: &[Step]) -> bool {
    ends_with_run(trace, Step::failed)
}

/// The alerts on the steps from `first` on, at most one for each rule.
pub fn alerts(trace: &[Step], first: usize) -> Vec<Alert> {
    use Level::*;
    let mut alerts: Vec<Alert> = Vec::new();
    for (at, step) in trace.iter().enumerate().skip(first) {
        let so_far = &trace[..=at];
        let rules = [
            ("loop", High, step.shows(Sign::Repeated), "offered a refused change again, so the attempt ended"),
            (
                "error-cascade",
                High,
                is_cascade(so_far),
                "is the third call in a row to fail, so the cycle deals no more",
            ),
            (
                "judge-wrote",
                High,
                step.shows(Sign::Wrote),
                "changed the tree that it was to judge, so its answer is void",
            ),
            ("depth", High, step.shows(Sign::TooDeep), "made a third finding in a chain, which opens no further gap"),
            ("drift", Medium, step.shows(Sign::Strayed), "changed files that its claim does not reach"),
            ("stagnation", Medium, step.shows(Sign::TimedOut), "was ended at its time limit"),
            ("chain-break", Medium, step.shows(Sign::Malformed), "gave no usable answer"),
            (
                "escalation",
                Medium,
                ends_with_run(so_far, |s| s.shows(Sign::Asked)),
                "is the third in a row to ask a person",
            ),
            ("token-bloat", Low, step.tokens > Some(MOST_TOKENS), "used over five million tokens"),
        ];
        for (rule, level, fires, what) in rules {
            if fires && alerts.iter().all(|alert| alert.rule != rule) {
                alerts.push(Alert { rule: rule.into(), level, detail: format!("{} {} {what}", step.role, step.agent) });
            }
        }
    }
    alerts
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sentinel {} [{}]: {}", format!("{:?}", self.level).to_uppercase(), self.rule, self.detail)
    }
}

#[cfg(test)]
mod tests {
    use super::{Sign::*, *};

    fn fired(signs: &[&[Sign]], tokens: u64) -> Vec<String> {
        let step = |signs: &&[Sign]| {
            let (agent, tokens) = ("a".to_owned(), Some(tokens));
            Step { agent, role: Role::Sculptor, seconds: 1, tokens, dollars: None, signs: signs.to_vec() }
        };
        let trace: Vec<_> = signs.iter().map(step).collect();
        alerts(&trace, trace.len() - 1).into_iter().map(|alert| alert.rule).collect()
    }

    #[test]
    fn a_run_needs_three_calls_in_a_row() {
        assert_eq!(fired(&[&[Crashed], &[TimedOut], &[Crashed]], 1), ["error-cascade"]);
        assert_eq!(fired(&[&[Asked], &[Asked], &[Asked]], 1), ["escalation"]);
        assert!(fired(&[&[Crashed], &[Crashed], &[], &[Crashed]], 1).is_empty());
        assert!(fired(&[&[Asked], &[Asked]], 1).is_empty());
    }

    #[test]
    fn only_the_steps_asked_about_raise_alerts() {
        assert_eq!(fired(&[&[Repeated], &[TimedOut]], MOST_TOKENS + 1), ["stagnation", "token-bloat"]);
    }
}
