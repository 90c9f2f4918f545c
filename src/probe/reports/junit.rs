//! JUnit XML, in the dialects that test runners write. Only cases count; a suite's totals do not.

use std::io::BufRead;

use encoding_rs::Encoding;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{NO_CASES, Origin, push};
use crate::model::reading::{Case, Outcome};
use crate::model::text::{clip, last_lines, one_line};

const MOST_DEPTH: usize = 64;
/// How much of each end of a huge failure is held. It is far more than a message keeps.
const DETAIL_END: usize = 32 * 1024;
/// The name of a case that stands for a file that skipped itself as a whole.
const SKIPPED_FILE: &str = "(skipped as a whole)";

/// The attributes that matter, of any element.
#[derive(Default)]
struct Attributes {
    name: String,
    classname: String,
    file: String,
    line: String,
    message: String,
    /// Some runners give the outcome only here.
    status: Option<Outcome>,
}

/// An element that is open.
enum Element {
    Suite(Attributes),
    Case(Attributes, Remark),
    Remark(Remark),
    Other,
}

/// A `failure`, `error` or `skipped`, or the worst of those in a case.
struct Remark {
    outcome: Outcome,
    summary: String,
    detail: String,
}

struct Walk<'a> {
    origin: &'a mut Origin,
    open: Vec<Element>,
    cases: Vec<Case>,
    seen_root: bool,
}

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Case>, String> {
    let mut reader = Reader::from_reader(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut walk = Walk { origin, open: Vec::new(), cases: Vec::new(), seen_root: false };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(malformed)? {
            Event::Start(tag) => walk.start(&tag)?,
            Event::End(_) => walk.end()?,
            Event::Text(text) => walk.text(&text),
            Event::CData(text) => walk.text(&text),
            Event::GeneralRef(name) => match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                (Ok(Some(character)), _) => walk.text(character.encode_utf8(&mut [0; 4])),
                (_, Some(text)) => walk.text(text),
                // An entity that the document defines is never expanded.
                _ => walk.text(&format!("&{};", &*name)),
            },
            Event::Eof => break,
            _ => {}
        }
    }
    match walk {
        Walk { seen_root: false, .. } => Err("the report is not JUnit XML: it has no <testsuite>".into()),
        Walk { open, .. } if !open.is_empty() => Err("the report is cut short: an element is never closed".into()),
        Walk { cases, .. } if cases.is_empty() => Err(NO_CASES.into()),
        Walk { cases, .. } => Ok(cases),
    }
}

/// The encoding that the file's first bytes name, if they are an XML declaration.
pub fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let declaration = start.split_inclusive(|byte| *byte == b'>').next()?;
    let Ok(Event::Decl(declaration)) = Reader::from_reader(declaration).read_event() else { return None };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())
}

fn malformed(error: impl std::fmt::Display) -> String {
    format!("the report is cut short or is not XML: {}", clip(&one_line(&error.to_string()), 200))
}

impl Walk<'_> {
    fn start(&mut self, tag: &BytesStart) -> Result<(), String> {
        if self.open.len() == MOST_DEPTH {
            return Err(format!("the report nests elements more than {MOST_DEPTH} deep"));
        }
        let remark = |outcome| -> Result<_, String> {
            Ok(Element::Remark(Remark { outcome, summary: Attributes::of(tag)?.message, detail: String::new() }))
        };
        let element = match (tag.local_name().into_inner(), self.open.last()) {
            // Its name is the run's, not a part of any test's.
            ("testsuites", _) => Element::Other,
            ("testsuite", _) => Element::Suite(Attributes::of(tag)?),
            (other, None) => return Err(format!("the report is not JUnit XML: it starts with <{}>", clip(other, 40))),
            ("testcase", _) => {
                let case = Attributes::of(tag)?;
                let outcome = case.status.unwrap_or(Outcome::Passed);
                Element::Case(case, Remark { outcome, summary: String::new(), detail: String::new() })
            }
            ("failure" | "error", Some(Element::Case(..) | Element::Suite(_))) => remark(Outcome::Failed)?,
            ("skipped", Some(Element::Case(..))) => remark(Outcome::Skipped)?,
            // Among these are Surefire's `flakyFailure` and `rerunFailure`: tries that were not the last word.
            _ => Element::Other,
        };
        self.seen_root = true;
        self.open.push(element);
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let Some(Element::Remark(Remark { detail, .. })) = self.open.last_mut() {
            detail.push_str(text);
            if detail.len() > 4 * DETAIL_END {
                let (head, tail) =
                    (detail.floor_char_boundary(DETAIL_END), detail.floor_char_boundary(detail.len() - DETAIL_END));
                detail.replace_range(head..tail, "\n");
            }
        }
    }

    fn end(&mut self) -> Result<(), String> {
        match (self.open.pop(), self.open.last_mut()) {
            (Some(Element::Case(case, remark)), _) => self.add(&case, &remark),
            (Some(Element::Remark(new)), Some(Element::Case(_, worst))) => {
                if new.outcome > worst.outcome || (new.outcome == worst.outcome && worst.text().is_empty()) {
                    *worst = new;
                }
                Ok(())
            }
            // A failure outside any case is the whole suite's.
            (Some(Element::Remark(remark)), _) => {
                self.add(&Attributes { name: Case::LOAD_ERROR.into(), ..Attributes::default() }, &remark)
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, case: &Attributes, remark: &Remark) -> Result<(), String> {
        if (case.classname.as_str(), case.name.as_str(), remark.outcome) == ("pytest", "internal", Outcome::Failed) {
            let cause = self.origin.message(&last_lines(&remark.detail, 1));
            return Err(format!("pytest stopped with an internal error: {cause}"));
        }
        let suites: Vec<_> =
            self.open.iter().filter_map(|e| if let Element::Suite(s) = e { Some(s) } else { None }).collect();
        let (class, name) = identify(case, remark, &suites);
        let id = format!("{}::{}", self.origin.name(&class), self.origin.name(name));

        let named = [case].into_iter().chain(suites.iter().rev().copied()).map(|element| element.file.as_str());
        let file = named.chain(is_script(&class).then_some(class.as_str())).find(|file| !file.is_empty());
        // pytest counts lines from 0.
        let line = case.line.parse::<u32>().ok().map(|line| line.saturating_add(is_pytest(&suites).into()));
        let place = file.map(|file| self.origin.place(file, line));

        let case = Case { id, outcome: remark.outcome, place, message: self.origin.message(&remark.text()) };
        // jest-junit writes two entries for one file that does not load.
        if case.is_load_error() && self.cases.last().is_some_and(|last| last.id == case.id) {
            return Ok(());
        }
        push(&mut self.cases, case)
    }
}

/// The two halves of a case's id.
fn identify<'a>(case: &'a Attributes, remark: &Remark, suites: &[&Attributes]) -> (String, &'a str) {
    let (class, name) = (case.classname.trim(), case.name.trim());
    let named = || suites.iter().map(|suite| suite.name.trim()).filter(|name| !["", "undefined"].contains(name));
    let suite = named().next_back().unwrap_or_default();
    let or_suite = if class.is_empty() { suite } else { class };
    let module = || format!("{class}.{name}").trim_matches('.').to_owned();
    let failed = remark.outcome == Outcome::Failed;
    let says = |words: &str| remark.summary.contains(words) || remark.detail.contains(words);

    let go_markers = ["[build failed]", "[setup failed]"];
    if failed && remark.summary == "collection failure" {
        (module(), Case::LOAD_ERROR)
    } else if remark.summary == "collection skipped" {
        (module(), SKIPPED_FILE)
    } else if failed && is_script(name) && [name, "test", "Test suite failed to run"].contains(&class) {
        // vitest, node and jest, in that order, put the file where a test's name would be.
        (name.to_owned(), Case::LOAD_ERROR)
    } else if failed && (go_markers.contains(&name) || (name == "TestMain" && go_markers.into_iter().any(says))) {
        (or_suite.to_owned(), Case::LOAD_ERROR)
    } else if class == "test" && !is_pytest(suites) && !suite.is_empty() {
        // Node calls every class `test`, and nests a suite for each `describe`.
        (named().collect::<Vec<_>>().join(" > "), name)
    } else if class == name && !suite.is_empty() {
        (suite.to_owned(), name)
    } else {
        (or_suite.to_owned(), name)
    }
}

fn is_pytest(suites: &[&Attributes]) -> bool {
    suites.last().is_some_and(|suite| suite.name == "pytest")
}

/// Whether the text is the path of a JavaScript or TypeScript file, and not a sentence that ends in one.
fn is_script(text: &str) -> bool {
    let Some((stem, extension)) = text.rsplit_once('.') else { return false };
    ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"].contains(&extension)
        && (stem.starts_with('/') || !stem.contains(' ') || stem.ends_with(".test") || stem.ends_with(".spec"))
}

impl Attributes {
    fn of(tag: &BytesStart) -> Result<Self, String> {
        let mut found = Self::default();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            let value =
                || attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(|_| attribute.value.clone());
            match attribute.key.into_inner() {
                "name" => found.name = value().into(),
                "classname" => found.classname = value().into(),
                "file" => found.file = value().into(),
                "line" => found.line = value().into(),
                "message" => found.message = value().into(),
                "status" | "result" => found.status = found.status.max(outcome_of(&value())),
                _ => {}
            }
        }
        Ok(found)
    }
}

fn outcome_of(status: &str) -> Option<Outcome> {
    match status.to_ascii_lowercase().as_str() {
        "fail" | "failed" | "failure" | "error" | "errored" => Some(Outcome::Failed),
        "skip" | "skipped" | "disabled" | "notrun" | "suppressed" | "ignored" | "pending" | "untested" => {
            Some(Outcome::Skipped)
        }
        _ => None,
    }
}

impl Remark {
    /// The summary first, unless the detail already starts with it.
    fn text(&self) -> String {
        let (summary, detail) = (self.summary.trim(), self.detail.trim());
        if detail.starts_with(summary) { detail.to_owned() } else { format!("{summary}\n{detail}") }
    }
}
