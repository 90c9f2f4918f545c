//! The messages of `cargo check` or `cargo clippy` with `--message-format=json`.

use std::collections::HashSet;
use std::io::BufRead;

use serde::Deserialize;

use super::{Origin, push, unreadable};
use crate::model::reading::{Finding, Place};

#[derive(Deserialize)]
struct Line {
    reason: String,
    message: Option<Diagnostic>,
    success: Option<bool>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    code: Option<Code>,
    #[serde(default)]
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    #[serde(default)]
    column_start: u32,
    #[serde(default)]
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

/// The use of a macro that a span came out of.
#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Finding>, String> {
    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    let (mut finished, mut failed, mut has_error) = (false, false, false);
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.map_err(unreadable)?;
        // Build scripts and macros may print between the messages.
        if !line.starts_with('{') || !line.contains("\"reason\"") {
            continue;
        }
        let line: Line = serde_json::from_str(&line)
            .map_err(|_| format!("line {number} of the report is cut short or is not a cargo message"))?;
        finished = line.reason == "build-finished";
        failed |= finished && line.success != Some(true);
        let Some(diagnostic) = line.message.filter(Diagnostic::is_finding) else { continue };
        has_error |= diagnostic.level == "error";

        let primary = diagnostic.spans.iter().find(|span| span.is_primary).or(diagnostic.spans.first());
        let uses: Vec<_> = std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span)).collect();
        let mut places = uses.iter().map(|span| origin.place(&span.file_name, Some(span.line_start)));
        let first = places.next().unwrap_or_default();
        let in_tree = |place: &Place| !place.path.starts_with('/');
        let place = if in_tree(&first) { first } else { places.find(in_tree).unwrap_or(first) };
        let rule = origin.name(&diagnostic.code.map_or(diagnostic.level, |code| code.code));

        // With `--all-targets` a file is compiled, and reported on, once for each target.
        let spots: Vec<_> = uses.iter().map(|span| (span.line_start, span.column_start)).collect();
        if seen.insert((rule.clone(), place.path.clone(), spots, diagnostic.message.clone())) {
            push(
                &mut findings,
                Finding { rule, place, message: origin.message(&diagnostic.message), security: false },
            )?;
        }
    }
    if !finished {
        Err("the report does not end with `build-finished`: cargo stopped early, or lacks --message-format=json".into())
    } else if failed && !has_error {
        Err("the build failed without a compiler error, so some code was not checked".into())
    } else {
        Ok(findings)
    }
}

impl Diagnostic {
    /// Totals such as "3 warnings emitted" have neither a code nor a place.
    fn is_finding(&self) -> bool {
        ["warning", "error"].contains(&self.level.as_str()) && (self.code.is_some() || !self.spans.is_empty())
    }
}
