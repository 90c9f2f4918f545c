//! The report of `eslint --format json`.

use std::io::BufRead;

use serde::Deserialize;

use super::{Origin, json, push};
use crate::model::reading::Finding;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
    #[serde(default)]
    suppressed_messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    message: String,
    line: Option<u32>,
    severity: u8,
}

/// A finding that a comment turns off still counts, as it does in SARIF.
pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Finding>, String> {
    let files: Vec<File> = json(text, "`eslint --format json`")?;
    if files.is_empty() {
        return Err("ESLint looked at no file".into());
    }
    let mut findings = Vec::new();
    for file in files {
        for found in file.messages.into_iter().chain(file.suppressed_messages) {
            let level = if found.severity > 1 { "error" } else { "warning" };
            let rule = origin.name(found.rule_id.as_deref().unwrap_or(level));
            let (place, message) = (origin.place(&file.file_path, found.line), origin.message(&found.message));
            push(&mut findings, Finding { security: rule.starts_with("security/"), rule, place, message })?;
        }
    }
    Ok(findings)
}
