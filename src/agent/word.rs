//! What a sculptor or an expert may say beside its edits.

use schemars::JsonSchema;
use serde::Deserialize;

use super::skills::Use;

/// Other keys, such as a confidence, are ignored.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Word {
    /// The cause, what you changed, and why.
    pub proposal: Option<String>,
    /// Only if you give up: what would let you go on.
    pub blocked: Option<String>,
    /// Only if the work takes expertise that you do not have: which.
    pub lacking: Option<String>,
    /// Only if a maintainer must decide something first: what.
    pub question: Option<String>,
    /// Only if you edited a protected file: why it was wrong.
    pub argument: Option<String>,
    /// Only if you know your change to have a defect that a maintainer must accept: which.
    pub risk: Option<String>,
    #[serde(deserialize_with = "super::skills::uses")]
    pub skills: Vec<Use>,
}
