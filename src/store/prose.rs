//! `GAPS.md`: a section for each claim, for people to read.

use std::{collections::HashMap, ops::Range};

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use super::source::Source;
use crate::model::claim::{Claim, Probe, Status};

const STATUS: &str = "Status: ";

pub struct Section<'a> {
    /// What stands before the dash or dot of the heading: a claim's id, or one of its `covers`.
    pub anchor: &'a str,
    pub title: &'a str,
    pub span: Range<usize>,
    /// What its `Status:` line says, if it has one.
    pub status: Option<&'a str>,
}

/// The second-level headings of the form `## ID — title`, `## ID: title` or `## 4. title`.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let starts = Parser::new(text).into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => Some(span.start),
        _ => None,
    });
    let starts: Vec<_> = starts.chain([text.len()]).collect();
    let section = |span: Range<usize>| {
        let body = &text[span.clone()];
        let (first, rest) = body.lines().next()?.strip_prefix("## ")?.trim().split_once(' ')?;
        let (anchor, title) = match first.strip_suffix(['.', ':']) {
            Some(anchor) => (anchor, rest),
            None => (first, rest.trim_start().strip_prefix(['—', '–', '-', ':'])?),
        };
        let status =
            body.lines().find_map(|line| line.strip_prefix(STATUS)).map(|status| status.trim_end_matches(['.', ' ']));
        Some(Section { anchor, title: title.trim(), span, status })
    };
    starts.windows(2).filter_map(|pair| section(pair[0]..pair[1])).collect()
}

/// The anchor of the section that is the claim's own.
pub fn anchor_of(claim: &Claim) -> &str {
    claim.covers.first().map_or(claim.id.as_str(), String::as_str)
}

/// The prose with each of these claims' sections up to date, and ending in its note if it has one.
pub fn updated(source: &Source, suite: &str, claims: &[(Claim, Option<String>)]) -> Source {
    let text = if source.text.trim().is_empty() { &format!("# Claims of the {suite} suite\n") } else { &source.text };
    let sections = sections(text);
    let mut bodies: HashMap<_, _> =
        sections.iter().rev().map(|s| (s.anchor, (s.span.start, text[s.span.clone()].to_owned()))).collect();
    let mut appended = String::new();
    for (claim, note) in claims {
        match bodies.get_mut(anchor_of(claim)) {
            Some((_, body)) => *body = revised(body, claim.status, note.as_deref()),
            None => appended += &format!("\n{}", revised(&generated(claim), claim.status, note.as_deref())),
        }
    }
    let (mut updated, mut done) = (String::new(), 0);
    for section in sections.iter().filter(|section| bodies[section.anchor].0 == section.span.start) {
        updated += &text[done..section.span.start];
        updated += &bodies[section.anchor].1;
        done = section.span.end;
    }
    updated += &text[done..];
    if !appended.is_empty() {
        updated = format!("{}\n{appended}", updated.trim_end());
    }
    source.with_text(updated)
}

fn generated(claim: &Claim) -> String {
    let code = |items: &[String]| items.iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(" or ");
    let how = match &claim.probe {
        Some(Probe::Script(path)) => format!("It holds when `{path}` exits 0."),
        Some(Probe::Tests(patterns)) => format!("It holds when no test that matches {} fails.", code(patterns)),
        Some(Probe::Findings { rule, paths }) if paths.is_empty() => {
            format!("It holds when the suite reports no `{rule}` finding.")
        }
        Some(Probe::Findings { rule, paths }) => {
            format!("It holds when the suite reports no `{rule}` finding in {}.", code(paths.patterns()))
        }
        None => "Nothing measures it.".to_owned(),
    };
    format!("## {} — {}\n\n{how}\n", anchor_of(claim), claim.title)
}

fn revised(body: &str, status: Status, note: Option<&str>) -> String {
    let status = format!("{STATUS}{status}.");
    let mut lines: Vec<_> = body.trim_end().lines().collect();
    match lines.iter().position(|line| line.starts_with(STATUS)) {
        Some(at) => lines[at] = &status,
        None => drop(lines.splice(1..1, ["", &status])),
    }
    lines.extend(note.into_iter().flat_map(|note| ["", note]));
    let ending = &body[body.trim_end().len()..];
    lines.join("\n") + if ending.is_empty() { "\n" } else { ending }
}
