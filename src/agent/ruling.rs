//! An arbiter's five acts, and the check that each is there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skills::Use;
use crate::model::text::one_line;

/// One expert's work, as the arbiter sees it: without its author.
#[derive(Clone, Serialize)]
pub struct Proposal {
    pub label: String,
    pub measured: String,
    /// What the expert said, then its patch.
    pub text: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Ruling {
    pub steelman: Vec<Case>,
    pub critique: Vec<Critique>,
    pub compare: Vec<Comparison>,
    pub synthesis: Synthesis,
    pub rejected: Vec<Rejection>,
    pub lacking: Option<String>,
    pub risk: Option<String>,
    pub question: Option<String>,
    #[serde(default, skip_serializing, deserialize_with = "super::skills::uses")]
    pub skills: Vec<Use>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Case {
    pub proposal: String,
    pub case: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Critique {
    pub proposal: String,
    pub quote: String,
    pub point: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Comparison {
    pub criterion: String,
    pub best: String,
    pub reason: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Synthesis {
    pub chosen: Option<String>,
    pub decision: String,
    pub rationale: String,
    pub further_work: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Rejection {
    pub proposal: String,
    pub reason: String,
}

impl Ruling {
    /// The first thing that is wrong with its form.
    pub fn fault(&self, proposals: &[Proposal]) -> Option<String> {
        let chosen = self.synthesis.chosen.as_ref();
        if let Some(chosen) = chosen.filter(|&chosen| proposals.iter().all(|proposal| proposal.label != *chosen)) {
            return Some(format!("it chose {chosen}, which is no proposal"));
        }
        let of_one = |Proposal { label, text, .. }: &Proposal| {
            let text = one_line(text);
            let quotes = |point: &Critique| point.proposal == *label && text.contains(&one_line(&point.quote));
            let is_rejected = self.rejected.iter().any(|rejection| rejection.proposal == *label);
            let acts = [
                (self.steelman.iter().any(|case| case.proposal == *label), "has no steelman"),
                (self.critique.iter().any(quotes), "has no critique that quotes it exactly"),
                (is_rejected || chosen == Some(label), "is neither chosen nor in the reject log"),
                (!is_rejected || chosen != Some(label), "is both chosen and rejected"),
            ];
            acts.iter().find(|(holds, _)| !holds).map(|(_, fault)| format!("proposal {label} {fault}"))
        };
        proposals.iter().find_map(of_one).or_else(|| self.compare.is_empty().then(|| "it compares nothing".to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_missing_act_is_named() {
        let proposal =
            |label: &str| Proposal { label: label.into(), measured: String::new(), text: format!("use\n  {label}") };
        let fault = |key: &str, value: Value| {
            let mut ruling = json!({
                "steelman": [{"proposal": "A", "case": "c"}, {"proposal": "B", "case": "c"}],
                "critique": [{"proposal": "A", "quote": "use A", "point": "p"}, {"proposal": "B", "quote": "use B", "point": "p"}],
                "compare": [{"criterion": "size", "best": "A", "reason": "r"}],
                "synthesis": {"chosen": "A", "decision": "d", "rationale": "r"},
                "rejected": [{"proposal": "B", "reason": "r"}],
                "confidence": 1.0,
            });
            *ruling.pointer_mut(key).unwrap() = value;
            serde_json::from_value::<Ruling>(ruling).unwrap().fault(&["A", "B"].map(proposal)).unwrap_or_default()
        };
        assert_eq!(fault("/confidence", json!(0.1)), "");
        assert_eq!(fault("/steelman/1/proposal", json!("A")), "proposal B has no steelman");
        assert_eq!(fault("/critique/1/quote", json!("use A")), "proposal B has no critique that quotes it exactly");
        assert_eq!(fault("/compare", json!([])), "it compares nothing");
        assert_eq!(fault("/synthesis/chosen", json!("C")), "it chose C, which is no proposal");
        assert_eq!(fault("/synthesis/chosen", Value::Null), "proposal A is neither chosen nor in the reject log");
        assert_eq!(fault("/rejected", json!([])), "proposal B is neither chosen nor in the reject log");
        assert_eq!(fault("/rejected/0/proposal", json!("A")), "proposal A is both chosen and rejected");
    }
}
