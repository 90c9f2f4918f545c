//! Answers to commands.

use super::escape::{code, text};
use crate::model::{decision::Order, ids::Digest};

/// Each command's name, what follows it, and what it does.
pub const COMMANDS: [(&str, &str, &str); 11] = [
    ("approve", "DIGEST", "Lets a held change through, for as long as it stays the same."),
    ("reject", "DIGEST", "Discards a held change, or takes back its approval."),
    ("defer", "CLAIM REASON", "Puts a gap off."),
    ("accept", "CLAIM REASON", "Lives with a gap."),
    ("decide", "CLAIM ANSWER", "Answers an agent's question."),
    ("retry", "CLAIM", "Unparks a gap and gives it new attempts."),
    ("park", "CLAIM REASON", "Stops work on a gap."),
    ("drop", "CLAIM", "Takes a gap's fixes off the staging branch."),
    ("resume", "", "Lets the loop go on after a watchdog has halted it."),
    ("status", "", "Shows how the backlog stands."),
    ("help", "", "Shows this table."),
];

pub const NOT_A_WRITER: &str =
    "Nothing was done: only someone with write access to this repository can command gap-loop.";
pub const WRONG_THREAD: &str =
    "Nothing was done: that command works on gap-loop's own issues and pull request, such as its dashboard.";
pub const CYCLE_STARTED: &str = "A cycle is on its way.";
pub const NEXT_CYCLE: &str = "It takes effect in the next cycle.";
pub const GATE_STARTED: &str = "The gate is running again.";
pub const RERUN_GATE: &str = "Run the gate again to apply it.";

fn usage(name: &str, arguments: &str) -> String {
    format!("`{}`", format!("/gap-loop {name} {arguments}").trim_end())
}

pub fn help() -> String {
    let rows = COMMANDS.map(|(name, arguments, does)| format!("| {} | {does} |", usage(name, arguments)));
    format!("| Command | What it does |\n|---|---|\n{}", rows.join("\n"))
}

pub fn hint(typed: &str) -> String {
    let distance = |name: &str| strsim::damerau_levenshtein(name, typed);
    match COMMANDS.iter().filter(|(name, ..)| distance(name) <= 2).min_by_key(|(name, ..)| distance(name)) {
        Some((name, arguments, _)) => {
            let digest = if *arguments == "DIGEST" { " The digest is 32 hex digits, from the held item." } else { "" };
            format!("Nothing was done. Did you mean {}?{digest}", usage(name, arguments))
        }
        None => format!("Nothing was done: {} is not a command.\n\n{}", code(typed), help()),
    }
}

pub fn unknown_digest(digest: &Digest) -> String {
    format!("No held item shows {} now. If you expected one, it has changed, and has a new digest.", code(digest))
}

pub fn unknown_claim(typed: &str, nearest: Option<&str>) -> String {
    let nearest = nearest.map(|id| format!(" Did you mean {}?", code(id))).unwrap_or_default();
    format!("Nothing was done: there is no claim {}.{nearest}", code(typed))
}

pub fn recorded(order: &Order, by: &str) -> String {
    let did = match order {
        Order::Approve { digest } => format!("approved {}", code(digest)),
        Order::Reject { digest } => format!("rejected {}", code(digest)),
        Order::Defer { claim, .. } => format!("deferred {}", code(claim)),
        Order::Accept { claim, .. } => format!("accepted {}", code(claim)),
        Order::Decide { claim, .. } => format!("decided {}", code(claim)),
        Order::Retry { claim } => format!("asked for new attempts on {}", code(claim)),
        Order::Park { claim, .. } => format!("parked {}", code(claim)),
        Order::Drop { claim } => format!("dropped the fixes of {}", code(claim)),
        Order::Resume => "resumed the loop".to_owned(),
        Order::Decline { .. } => "declined the pull request".to_owned(),
    };
    format!("Recorded: {} {did}.", text(by, 60))
}

/// `dashboard` is its number and its body without the marker, whose first paragraph says how things stand.
pub fn status(dashboard: Option<(u64, &str)>) -> String {
    match dashboard {
        Some((number, body)) => {
            let lead = body.trim_start().lines().take_while(|line| !line.trim().is_empty()).take(2);
            format!("{}\n\nThe dashboard is #{number}.", lead.collect::<Vec<_>>().join("\n"))
        }
        None => "No cycle has published a dashboard yet.".to_owned(),
    }
}
