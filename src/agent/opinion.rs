//! What an auditor is asked, what it answers, and the check of that answer's form.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skills::Use;
use crate::{
    model::text::{one_line, some_of},
    store::review::FindingKind,
};

/// A quote may be this many lines from where the auditor says, since models count lines badly.
const LEEWAY: usize = 3;

const CHECKLIST: [(&str, &str); 13] = [
    ("plan", "Does the change mend the cause, or only the symptom that the claim shows?"),
    ("roadmap", "Does it make any planned or obvious next step harder?"),
    ("tools", "Does it add a dependency or tool, and is that needed?"),
    ("context", "Does it fit the code around it and the house rules?"),
    ("scope", "Is everything in it needed for its claim?"),
    ("viability", "Will it work outside the tests, on real input?"),
    ("implementability", "Is it whole, with no stub or path left undone?"),
    ("usability", "Are behaviour, messages and docs still right for a user?"),
    ("over-engineering", "Is there a much simpler change that does the same?"),
    ("theatre", "Does it special-case the tests, or only look like a fix?"),
    ("risks", "What could it break, and what guards against that?"),
    ("practice", "Does it handle errors and resources as this language expects?"),
    ("security", "Does it trust input, weaken a check or expose anything?"),
];

/// Ordered so that a shallow audit asks those that catch most.
const SOCRATIC: [&str; 24] = [
    "Which input next to the tested ones would give a wrong result?",
    "What did the old code do on purpose that the new code no longer does?",
    "Who else calls what changed, and what do they now get?",
    "If the tests were deleted, would a reader see why the change is right?",
    "Where else does the same fault remain?",
    "What happens when the step before this one fails?",
    "What does it assume that nothing checks?",
    "What does it do with nothing: an empty, zero or missing value?",
    "What does it cost on input a thousand times larger?",
    "Which comment or page of the docs is now untrue?",
    "Could data that was saved before the change be misread after it?",
    "Does any public name, default or format change?",
    "What if it runs twice, or twice at once?",
    "Which error could it now hide?",
    "Which text from outside reaches a shell, a query, a path or a log?",
    "Does it rest on one platform, locale, encoding or time zone?",
    "Does it repeat something that the repository already has?",
    "Do two of these fixes work against each other?",
    "How would anyone notice that it had failed in use?",
    "Could it be undone without loss?",
    "Does it work with the oldest versions that the project supports?",
    "Which other fix was possible, and why is this one better?",
    "What would the person who reported the fault still complain of?",
    "What would have to be true for the claim itself to be wrong?",
];

/// Ids and questions: the checklist, then as many Socratic questions as `depth` asks for and there are.
pub fn checks(depth: usize) -> Vec<(String, &'static str)> {
    let socratic =
        SOCRATIC.into_iter().take(depth).enumerate().map(|(at, question)| (format!("q{}", at + 1), question));
    CHECKLIST.into_iter().map(|(id, question)| (id.to_owned(), question)).chain(socratic).collect()
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Opinion {
    pub checks: Vec<Check>,
    pub findings: Vec<Remark>,
    /// The ids of earlier findings that are gone.
    #[serde(default)]
    pub cleared: Vec<String>,
    /// Only if a maintainer must decide something: what.
    pub question: Option<String>,
    #[serde(default, deserialize_with = "super::skills::uses")]
    pub skills: Vec<Use>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Check {
    pub id: String,
    pub note: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Remark {
    pub claim: String,
    pub kind: FindingKind,
    pub path: String,
    pub line: usize,
    pub quote: String,
    pub problem: String,
    pub reproducer: Option<String>,
}

impl Opinion {
    pub fn unanswered(&self, checks: &[(String, &str)]) -> Option<String> {
        let ids = checks.iter().map(|(id, _)| id).filter(|&id| self.checks.iter().all(|check| check.id != *id));
        Some(some_of(ids, 5)).filter(|ids| !ids.is_empty()).map(|ids| format!("it does not answer the checks {ids}"))
    }
}

impl Remark {
    /// The line of the file on which its quote starts, if that is near the line that it names.
    pub fn cited_line(&self, file: &str) -> Option<usize> {
        let quote = self.quote.lines().map(one_line).find(|line| !line.is_empty())?;
        let near = (1..).zip(file.lines()).filter(|(number, _)| self.line.abs_diff(*number) <= LEEWAY);
        let quoted = near.filter(|(_, line)| one_line(line).contains(&quote));
        quoted.map(|(number, _)| number).min_by_key(|number| self.line.abs_diff(*number))
    }
}
