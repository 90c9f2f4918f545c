//! What the gate has against a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    approval::{Edit, digest_of},
    ids::{ClaimId, Digest},
    reading::Place,
    rule::Rule,
    text::some_of,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Objection {
    pub rule: Rule,
    /// What happened, in one line. The rule supplies the remedy.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<ClaimId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// What the test, tool or probe printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// What a person could approve to lift the objection. Empty when nobody can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

impl Objection {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self { rule, message: message.into(), claim: None, place: None, output: String::new(), edits: Vec::new() }
    }

    pub fn about(mut self, claim: &ClaimId) -> Self {
        self.claim = Some(claim.clone());
        self
    }

    pub fn at(mut self, path: &str, line: Option<u32>) -> Self {
        self.place = Some(Place { path: path.to_owned(), line });
        self
    }

    pub fn showing(mut self, output: impl Into<String>) -> Self {
        self.output = output.into();
        self
    }

    pub fn lifted_by(mut self, edits: impl IntoIterator<Item = Edit>) -> Self {
        self.edits.extend(edits);
        self
    }
}

/// Such as `[findings-rose] SIM101 findings in a.py rose from 0 to 1`.
pub fn reasons(objections: &[Objection]) -> String {
    let is_telling = |objection: &&Objection| objections.len() == 1 || objection.rule != Rule::NoProgress;
    some_of(
        objections.iter().filter(is_telling).map(|objection| format!("[{}] {}", objection.rule, objection.message)),
        3,
    )
}

/// Something that waits for a person, who approves it by its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Held {
    pub digest: Digest,
    pub reasons: Vec<Objection>,
}

impl Held {
    pub fn new(reasons: Vec<Objection>) -> Self {
        Self { digest: digest_of(&Self::edits_of(&reasons)), reasons }
    }

    /// A candidate. Two gaps may get the very same change, and each must wait under a digest of its own.
    pub fn for_claim(claim: &ClaimId, mut reasons: Vec<Objection>) -> Self {
        let purpose = Edit { subject: format!("work on {claim}"), before: String::new(), after: String::new() };
        reasons.iter_mut().take(1).for_each(|reason| reason.edits.push(purpose.clone()));
        Self::new(reasons)
    }

    pub fn edits(&self) -> Vec<Edit> {
        Self::edits_of(&self.reasons)
    }

    fn edits_of(reasons: &[Objection]) -> Vec<Edit> {
        reasons.iter().flat_map(|reason| reason.edits.iter().cloned()).collect()
    }
}
