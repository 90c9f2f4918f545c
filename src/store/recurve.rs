//! A ledger as recurve reads it, which is more loosely than gap-loop reads its own.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_yaml::{Mapping, Value};

use super::{
    ledger::{Entry, text_of},
    problem::Problem,
    source::Source,
    yaml,
};

const LISTS: [&str; 6] = ["evidence", "covers", "covers_claim", "depends_on", "tests", "inputs"];

/// Marks a suite whose ledger is recurve's, and whose probes run under recurve's contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Recurve {
    /// The artifact that a claim reads if it names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_reads: Option<String>,
}

/// Unknown keys are passed over, the last of two equal keys wins, and any value may stand for text.
pub(super) fn entries(source: &Source) -> Result<Vec<Entry>, Problem> {
    let written: Option<Vec<IndexMap<String, Value>>> = yaml::parse(source)?;
    let known = serde_yaml::to_value(Entry::default()).unwrap_or_default();
    let entry = |(at, fields): (usize, IndexMap<String, Value>)| {
        let id = fields.get("id").cloned().map_or_else(|| format!("number {}", at + 1), text_of);
        let fields = fields.into_iter().filter(|(key, _)| known.get(key).is_some());
        let fields: Mapping =
            fields.filter_map(|(key, value)| Some((key.as_str().into(), ours(&key, value)?))).collect();
        serde_yaml::from_value(Value::Mapping(fields))
            .map_err(|error| Problem::new(format!("claim {id}: {error}")).in_file(&source.path))
    };
    written.unwrap_or_default().into_iter().enumerate().map(entry).collect()
}

fn ours(key: &str, value: Value) -> Option<Value> {
    Some(match value {
        Value::Null => return None,
        Value::Sequence(items) if LISTS.contains(&key) => items.into_iter().map(text_of).collect(),
        value if key == "findings" => value,
        value => match (key, text_of(value).as_str()) {
            (_, "" | "false" | "no" | "0" | "{}") if LISTS.contains(&key) => return None,
            ("class" | "severity", "TODO") | ("probe" | "reads" | "reference", "") => return None,
            ("status", "sculpting") => "open".into(),
            // Neither is ever probed or dealt.
            ("status", "permanent") => "retired".into(),
            (_, text) => text.into(),
        },
    })
}

/// Whether recurve expects no claim for a section of GAPS.md that has this title.
pub(super) fn is_aside(title: &str) -> bool {
    let title = title.to_lowercase();
    ["falls short", "where this", "verdict map", "overview", "closed"].iter().any(|words| title.contains(words))
}
