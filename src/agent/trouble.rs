//! Why a call did not end well, and whether the gap is to blame.

use std::{fmt, sync::LazyLock};

use regex::RegexSet;

use super::events::Heard;
use crate::host::process::Exit;

/// `EX_TEMPFAIL`: how a `command` agent says that its service is down or its key is bad.
const UNAVAILABLE: i32 = 75;

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// The agent worked, and then crashed or gave an error.
    Failed(String),
    TimedOut(String),
    /// It stopped at the amount that the call was allowed.
    OutOfMoney,
    Outage(Outage),
}

/// The agent could not work, which is no fault of the gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub agent: String,
    pub cause: Cause,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    MissingProgram,
    BadKey,
    Quota,
    Service,
    /// It never reached its model, and gave no known reason.
    Unknown,
}

const SIGNS: [(Cause, &str); 3] = [
    (Cause::Quota, r"\b(402|429)\b|quota|rate.?limit|usage limit|credit balance|billing|resource.exhausted"),
    (Cause::BadKey, r"\b40[13]\b|api.?key|unauthori[sz]ed|authenticat|auth method|not logged in|/login"),
    (
        Cause::Service,
        r"\b5(0[0-4]|29)\b|overloaded|unavailable|connect|network|fetch failed|enotfound|timed out|high demand",
    ),
];

fn cause_in(message: &str) -> Option<Cause> {
    static SET: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(SIGNS.map(|(_, sign)| format!("(?i){sign}"))).expect("the signs are valid"));
    SET.matches(message).iter().next().map(|at| SIGNS[at].0)
}

/// The first line that names a cause.
pub(super) fn complaint(output: &str) -> Option<&str> {
    output.lines().find(|line| cause_in(line).is_some())
}

impl Trouble {
    /// A command's output may quote any test, so only its exit status says that it could not work.
    pub(super) fn of_command(agent: &str, exit: Exit, output: &str) -> Option<Self> {
        let detail = format!("ended with {exit}: {output}").trim_end_matches([':', ' ']).to_owned();
        let cause = match exit {
            Exit::Code(0) => return None,
            Exit::Code(126 | 127) => Cause::MissingProgram,
            Exit::Code(UNAVAILABLE) => cause_in(output).unwrap_or(Cause::Unknown),
            Exit::TimedOut(_) => return Some(Self::TimedOut(detail)),
            _ => return Some(Self::Failed(detail)),
        };
        Some(Self::Outage(Outage { agent: agent.to_owned(), cause, detail }))
    }

    /// `is_cut_short` when the call got less time than the agent is allowed.
    pub(super) fn of_preset(agent: &str, exit: Exit, heard: &Heard, stderr: &str, is_cut_short: bool) -> Option<Self> {
        let said = heard.error.as_deref().unwrap_or(stderr);
        let detail = format!("ended with {exit}: {said}").trim_end_matches([':', ' ']).to_owned();
        // Once the model has worked, only the program's own error is evidence: the rest may be a tool's output.
        let known = cause_in(said).filter(|_| heard.error.is_some() || !heard.worked);
        let cause = match exit {
            Exit::Code(0) if heard.worked && heard.error.is_none() => return None,
            _ if said.contains("max_budget") => return Some(Self::OutOfMoney),
            Exit::Code(126 | 127) if !heard.worked => Cause::MissingProgram,
            _ if let Some(cause) = known => cause,
            // A request that the model refuses for its size is this gap's trouble, and must not stop all others.
            _ if ["too long", "context window", "context length"].iter().any(|sign| said.contains(sign)) => {
                return Some(Self::Failed(detail));
            }
            Exit::TimedOut(_) if heard.worked || is_cut_short => return Some(Self::TimedOut(detail)),
            _ if heard.worked => return Some(Self::Failed(detail)),
            _ => Cause::Unknown,
        };
        Some(Self::Outage(Outage { agent: agent.to_owned(), cause, detail }))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(detail) | Self::TimedOut(detail) => f.write_str(detail),
            Self::OutOfMoney => f.write_str("stopped at the money that was left"),
            Self::Outage(outage) => f.write_str(&outage.detail),
        }
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            Cause::MissingProgram => " (its program is missing)",
            Cause::BadKey => " (its key is missing or was refused)",
            Cause::Quota => " (its quota is spent)",
            Cause::Service => " (its service is out of reach)",
            Cause::Unknown => "",
        };
        write!(f, "agent {} could not run{why}, and {}", self.agent, self.detail)
    }
}

impl std::error::Error for Outage {}
