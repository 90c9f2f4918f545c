//! What the prober and the analyst may answer.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Probing {
    /// What the implementation in the trap `twin` gets wrong, in one sentence.
    pub twin: Option<String>,
    /// Only if a maintainer must decide something first: what.
    pub question: Option<String>,
    /// Only if you give up: what would let you go on.
    pub blocked: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Split {
    /// One sentence for each part. Empty if splitting would not help.
    pub parts: Vec<String>,
}
