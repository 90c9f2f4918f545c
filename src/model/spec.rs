//! A goal in prose, as requirements, and whether it can be gated at all.

use std::fmt;

use icu_normalizer::ComposingNormalizerBorrowed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    claim::Severity,
    ids::{ClaimId, Digest},
    text::{clip, one_line},
    wording,
};

const MOST_BYTES: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// Such as a file's path, or `ticket:7`.
    pub name: String,
    pub requirements: Vec<Requirement>,
    /// What was read and not taken.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub id: ClaimId,
    pub text: String,
    /// Its line, or its place in an envelope.
    pub at: String,
    pub severity: Severity,
    pub is_security: bool,
    /// What a person must settle before a probe can be written.
    pub question: Option<String>,
    /// What else its author wrote, where whoever writes the probe could not look that up.
    pub context: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Admission {
    Admit,
    RefuseAndInterview,
    RefuseNotGateable,
}

/// A requirement that no claim covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DraftRow {
    pub id: ClaimId,
    pub title: String,
    /// Where its sentence is, such as `spec.md:12`.
    pub source: Option<String>,
    pub waits_for: DraftWait,
    pub question: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DraftWait {
    /// A person's answer to its question.
    Answer,
    /// The answers to the other questions on its spec.
    Admission,
    Probe,
    /// A person's approval of its probe.
    Approval,
    /// It has a probe of a person's, which `baseline` is yet to measure.
    Baseline,
    Unparking,
    /// A person has deferred, accepted or retired it.
    Nothing,
}

impl Requirement {
    pub fn new(sentence: &str, at: impl ToString) -> Self {
        let text = one_line(sentence);
        let too_long =
            (text.len() > MOST_BYTES).then(|| "This is too long for one probe. What is to be checked?".into());
        let is_security = wording::is_about_security(&text);
        Self {
            id: Self::id_of(&text),
            at: at.to_string(),
            severity: if is_security { Severity::Feature } else { wording::severity(&text) },
            is_security,
            question: wording::question(&text).or(too_long),
            context: None,
            text: clip(&text, MOST_BYTES),
        }
    }

    /// "It must not crash" is another requirement for each subject that it is said of.
    pub fn about(self, subject: &str) -> Self {
        let text = format!("{}: {}", clip(&one_line(subject), 200), self.text);
        Self { id: Self::id_of(&text), is_security: wording::is_about_security(&text), text, ..self }
    }

    /// From its words alone, so that one sentence is one draft wherever it turns up.
    pub fn id_of(text: &str) -> ClaimId {
        // Letter case matters in code, and in an option: `-v` is not `-V`.
        let fold = |word: &str| if word.starts_with('-') { word.to_owned() } else { word.to_lowercase() };
        // An accent may be saved as part of its letter or after it.
        let text = ComposingNormalizerBorrowed::new_nfc().normalize(text);
        let parts = text.trim_end_matches(['.', '!', ';']).split('`').enumerate();
        let parts =
            parts.map(
                |(at, part)| if at % 2 == 0 { part.split_inclusive(' ').map(fold).collect() } else { part.to_owned() },
            );
        ClaimId::new(format!("REQ-{}", &Digest::of(parts).as_str()[..8]))
    }
}

impl DraftRow {
    pub fn is_wanted(&self) -> bool {
        self.waits_for != DraftWait::Nothing
    }
}

impl Admission {
    /// For a spec with this many requirements, of which `unclear` have an open question.
    pub fn of(requirements: usize, unclear: usize) -> Self {
        match unclear {
            _ if unclear == requirements => Self::RefuseNotGateable,
            0 => Self::Admit,
            _ => Self::RefuseAndInterview,
        }
    }
}

impl fmt::Display for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Admit => "ADMIT",
            Self::RefuseAndInterview => "REFUSE-AND-INTERVIEW",
            Self::RefuseNotGateable => "REFUSE-NOT-GATEABLE",
        })
    }
}

impl fmt::Display for DraftWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Answer => "needs an answer",
            Self::Admission => "waits for the other answers",
            Self::Probe => "needs a probe",
            Self::Approval => "its probe waits for approval",
            Self::Baseline => "waits for `gap-loop baseline`",
            Self::Unparking => "parked",
            Self::Nothing => "set aside by a person",
        })
    }
}
