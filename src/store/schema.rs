//! JSON Schemas, made from the types. `schemas/` holds a copy of each.

use schemars::{JsonSchema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::json;

use super::{config::Config, ledger::Entry, receipts::Receipt};
use crate::model::{record::RunRecord, report::Report};

const MODELINE: &str = "# yaml-language-server: $schema=";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Schema {
    /// .gap-loop/config.yaml
    Config,
    /// gaps.yaml and gaps.draft.yaml
    Ledger,
    /// What --format json prints
    Report,
    /// The record of one cycle, on the state branch
    RunRecord,
    /// One receipt, on the state branch
    Receipt,
}

impl Schema {
    pub fn file_name(self) -> String {
        let name = clap::ValueEnum::to_possible_value(&self).expect("none is skipped");
        format!("{}.json", name.get_name())
    }

    pub fn text(self) -> String {
        // Editors know this draft best.
        let written = SchemaSettings::draft07().for_serialize();
        let edited = SchemaSettings::draft07().with_transform(RecursiveTransform(allow_one_for_a_list));
        match self {
            Self::Config => text::<Config>(edited, "config"),
            Self::Ledger => text::<Vec<Entry>>(edited, "ledger"),
            Self::Report => text::<Report>(written, "report"),
            Self::RunRecord => text::<RunRecord>(written, "run record"),
            Self::Receipt => text::<Receipt>(written, "receipt"),
        }
    }
}

fn text<T: JsonSchema>(settings: SchemaSettings, title: &str) -> String {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), format!("gap-loop {title}").into());
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}

/// As `yaml::list` does.
fn allow_one_for_a_list(schema: &mut schemars::Schema) {
    if schema.get("type") == Some(&json!("array")) && schema.get("items") == Some(&json!({"type": "string"})) {
        schema.insert("type".into(), json!(["array", "string", "null"]));
    }
}

/// The first line of a new ledger, if the config's own points editors at a schema.
pub(super) fn ledger_modeline(config: &str) -> Option<String> {
    let folder = config.lines().next()?.strip_prefix(MODELINE)?.strip_suffix("config.json")?;
    let up = if folder.starts_with('/') || folder.contains("://") { "" } else { "../../" };
    Some(format!("{MODELINE}{up}{folder}ledger.json\n"))
}
