//! What the words of an English sentence show: whether it asks for something, how firmly, and how clearly.

use std::sync::LazyLock;

use regex::Regex;

use super::{claim::Severity, text::clip};

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident = $list:expr;)*) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!(r"(?i)\b(?:", $list, r")\b")).expect("the pattern is valid"));
    )*};
}

macro_rules! verbs {
    () => {
        "accept|add|allow|check|convert|count|create|delete|display|emit|ensure|exit|fail|guarantee|handle|ignore|keep|\
         list|log|output|parse|preserve|print|provide|raise|read|refuse|reject|remove|report|require|respond|return|run|\
         save|send|show|skip|sort|store|support|take|use|validate|write"
    };
}

words! {
    FIRM = "must|shall|never|always|cannot|may (?:not|only)";
    ADVISED = "should";
    OPTIONAL = "may|could";
    DEMAND = "must|shall|should|(?:has|have|needs?) to|(?:is|are) required";
    BEHAVIOUR = concat!("(?:", verbs!(), ")s");
    /// An order, a passive, or a forecast.
    OTHER_FORMS = concat!("^(?:do not|don't|make|", verbs!(), r")|(?:is|are|be) (?:not |only )?\w+(?:ed|en)|can|will|does not");
    OPEN_CHOICE = r"TB[DC]|to be (?:decided|determined)|undecided|and/or|(?:be|is|are|uses?) either\b.+\bor|etc|and so on";
    VAGUE = "appropriate(?:ly)?|reasonabl[ey]|(?:user-)?friendly|intuitive(?:ly)?|robust(?:ly)?|scalable|easy|easily|\
        nice(?:ly)?|good|better|helpful|meaningful|gracefully|properly|sensibl[ey]|seamless(?:ly)?|elegant|modern|pleasant|reliabl[ey]|\
        secure(?:ly)?|(?:as|if|when|where) (?:needed|necessary|possible)|(?:be|is|are|feels?) (?:simple|clean|safe|flexible)";
    /// Vague unless a number says how much.
    UNBOUNDED = "fast(?:er)?|quick(?:ly)?|performant|efficient(?:ly)?|responsive|lightweight|large|huge|soon";
    SECURITY = r"(?:un)?auth(?:n|z|enticat\w*|ori[sz]\w*)?|(?:en|de)crypt\w*|passwords?|passphrases?|secrets?|credentials?|permissions?|(?:access|api|auth|bearer|session) (?:tokens?|keys?)|private keys?|access control|tamper\w*|privacy|secur\w+|injection|traversal|signatures?";
}

/// The sentence without what is in backticks, which names things and promises nothing.
fn prose(sentence: &str) -> String {
    sentence.split('`').step_by(2).collect::<Vec<_>>().join("…")
}

fn has(sentence: &str, lists: &[&Regex]) -> bool {
    let prose = prose(sentence);
    lists.iter().any(|words| words.is_match(&prose))
}

/// Whether it asks for something in so many words.
pub fn is_demand(sentence: &str) -> bool {
    has(sentence, &[&DEMAND])
}

/// Whether it does that, or says what the product does.
pub fn is_promise(sentence: &str) -> bool {
    has(sentence, &[&DEMAND, &FIRM, &BEHAVIOUR])
}

/// Whether anything in it suggests a requirement.
pub fn could_require(sentence: &str) -> bool {
    is_promise(sentence)
        || sentence.contains('`')
        || has(sentence, &[&OPTIONAL, &OTHER_FORMS, &OPEN_CHOICE, &VAGUE, &UNBOUNDED, &SECURITY])
}

pub fn is_about_security(sentence: &str) -> bool {
    has(sentence, &[&SECURITY])
}

pub fn severity(sentence: &str) -> Severity {
    let grades = [(&FIRM, Severity::Feature), (&ADVISED, Severity::Friction), (&OPTIONAL, Severity::Cosmetic)];
    grades.into_iter().find(|(words, _)| has(sentence, &[words])).map_or(Severity::Feature, |(_, grade)| grade)
}

/// What must be settled before a check could fail it.
pub fn question(sentence: &str) -> Option<String> {
    let prose = prose(sentence);
    let found = |words: &Regex| words.find(&prose).map(|found| clip(found.as_str(), 80));
    let unbounded = || found(&UNBOUNDED).filter(|_| !prose.contains(|c: char| c.is_ascii_digit()));
    (found(&OPEN_CHOICE).map(|words| format!("\"{words}\" leaves a choice open. Which is it to be?")))
        .or_else(|| sentence.ends_with('?').then(|| "This is a question. What is the answer?".to_owned()))
        .or_else(|| Some(format!("How much is \"{}\"? Give a number, and what it is measured on.", unbounded()?)))
        .or_else(|| Some(format!("What does \"{}\" mean here? Give a case that would fail it.", found(&VAGUE)?)))
}
