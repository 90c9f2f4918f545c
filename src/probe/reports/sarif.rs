//! SARIF 2.1. A suppressed result still counts, since silencing a finding does not fix it.

use std::collections::HashMap;
use std::io::BufRead;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::origin::{Origin, unescape};
use super::{MOST_ENTRIES, push, too_many};
use crate::model::reading::{Finding, Place};
use crate::model::text::{clip, one_line};

/// Bases can refer to each other, even in a circle.
const MOST_BASES: usize = 16;

#[derive(Deserialize)]
#[serde(expecting = "a SARIF log")]
struct Log {
    #[serde(default)]
    runs: List<Run>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Run {
    tool: Tool,
    invocations: List<Invocation>,
    original_uri_base_ids: HashMap<String, Artifact>,
    artifacts: List<Listed>,
    results: Option<List<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    driver: Component,
    extensions: List<Component>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Component {
    rules: List<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    id: String,
    message_strings: HashMap<String, Message>,
    properties: Option<Properties>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    tags: List<String>,
    #[serde(rename = "security-severity")]
    security_severity: Option<serde::de::IgnoredAny>,
    /// Ruff names the family of a rule here, and has no tags.
    kind: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Invocation {
    execution_successful: Option<bool>,
    tool_configuration_notifications: List<Entry>,
    tool_execution_notifications: List<Entry>,
}

/// A result, or a notification.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Option<Box<Reference>>,
    kind: Option<String>,
    level: Option<String>,
    baseline_state: Option<String>,
    message: Message,
    locations: List<Location>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    id: Option<String>,
    index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    text: Option<String>,
    id: Option<String>,
    arguments: List<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    physical_location: Option<Box<Physical>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Physical {
    artifact_location: Artifact,
    region: Option<Region>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    location: Artifact,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Artifact {
    uri: Option<String>,
    uri_base_id: Option<String>,
    index: Option<i64>,
}

/// Reads one log, or several in a row.
pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Finding>, String> {
    let (mut findings, mut runs) = (Vec::new(), 0);
    for log in serde_json::Deserializer::from_reader(text).into_iter::<Log>() {
        let log = log.map_err(|error| match error.is_eof() {
            true => "the report is cut short".to_owned(),
            false => format!("the report is not SARIF: {}", clip(&origin.name(&error.to_string()), 200)),
        })?;
        for run in log.runs.0 {
            runs += 1;
            run.read(origin, &mut findings)?;
        }
    }
    if runs == 0 { Err("the report has no runs, so nothing was analysed".into()) } else { Ok(findings) }
}

impl Run {
    fn read(mut self, origin: &mut Origin, findings: &mut Vec<Finding>) -> Result<(), String> {
        self.invocations.0.iter().try_for_each(|invocation| self.check(invocation, origin))?;
        let results = self.results.take().ok_or("the report has a run without `results`, so nothing was analysed")?;
        let components = [&self.tool.driver].into_iter().chain(&self.tool.extensions.0);
        let rules: HashMap<_, _> = components.flat_map(|c| &c.rules.0).map(|rule| (rule.id.as_str(), rule)).collect();
        for result in results.0.into_iter().filter(Entry::is_finding) {
            let reference = result.rule.as_deref();
            let indexed = self.tool.driver.rules.at(result.rule_index.or(reference.and_then(|r| r.index)));
            let id = result.rule_id.as_ref().or(reference.and_then(|r| r.id.as_ref())).or(indexed.map(|r| &r.id));
            let rule = id.and_then(|id| rules.get(id.as_str()).copied()).or(indexed);
            let finding = Finding {
                // Tools leave the rule out for a syntax error.
                rule: origin.name(id.map(String::as_str).filter(|id| !id.is_empty()).unwrap_or("error")),
                place: self.place(&result, origin),
                message: origin.message(&result.message.render(rule)),
                security: rule.and_then(|rule| rule.properties.as_ref()).is_some_and(Properties::mean_security),
            };
            push(findings, finding)?;
        }
        Ok(())
    }

    /// An error-level notification means that the results are incomplete, whatever the tool concludes.
    fn check(&self, invocation: &Invocation, origin: &mut Origin) -> Result<(), String> {
        let notes =
            || invocation.tool_configuration_notifications.0.iter().chain(&invocation.tool_execution_notifications.0);
        let error = notes().find(|note| note.level.as_deref() == Some("error"));
        if error.is_none() && invocation.execution_successful != Some(false) {
            return Ok(());
        }
        let cause = error.into_iter().chain(notes()).find(|note| note.message.text.is_some()).map(|note| {
            let place = Some(self.place(note, origin)).filter(|place| !place.path.is_empty());
            let text = clip(&one_line(&origin.message(&note.message.render(None))), 300);
            place.map_or(format!(": {text}"), |place| format!(" at {place}: {text}"))
        });
        Err(format!("the tool reports that it failed{}", cause.unwrap_or_default()))
    }

    fn place(&self, entry: &Entry, origin: &mut Origin) -> Place {
        let Some(physical) = entry.locations.0.iter().find_map(|location| location.physical_location.as_ref()) else {
            return Place::default();
        };
        let own = &physical.artifact_location;
        let listed = self.artifacts.at(own.index).filter(|_| own.uri.is_none());
        let mut artifact = listed.map_or(own, |listed| &listed.location);
        let Some(mut uri) = artifact.uri.clone() else { return Place::default() };
        for _ in 0..MOST_BASES {
            let base = artifact.uri_base_id.as_ref().and_then(|id| self.original_uri_base_ids.get(id));
            let Some(base) = base.filter(|_| !uri.starts_with('/') && !uri.starts_with("file:")) else { break };
            if let Some(folder) = base.uri.as_deref().filter(|folder| !folder.is_empty()) {
                uri = format!("{}/{uri}", folder.strip_suffix('/').unwrap_or(folder));
            }
            artifact = base;
        }
        let line = physical.region.as_ref().and_then(|region| region.start_line?.try_into().ok());
        origin.place(&if uri.starts_with("file:") { uri } else { unescape(&uri) }, line)
    }
}

impl Entry {
    fn is_finding(&self) -> bool {
        self.baseline_state.as_deref() != Some("absent")
            && !matches!(self.kind.as_deref(), Some("pass" | "notApplicable" | "informational"))
    }
}

impl Message {
    fn render(&self, rule: Option<&Rule>) -> String {
        let from_rule = || rule?.message_strings.get(self.id.as_ref()?)?.text.as_deref();
        let template = self.text.as_deref().or_else(from_rule).unwrap_or_default();
        if self.arguments.0.is_empty() {
            return template.to_owned();
        }
        // Both are clipped, or a short report could expand without bound.
        let template = clip(template, 4096);
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(n, rest)| Some((self.arguments.at(n.parse().ok())?, rest)));
            match filled {
                Some((argument, rest)) => text.extend([&clip(argument, 512), rest]),
                None => text.extend(["{", piece]),
            }
        }
        text
    }
}

impl Properties {
    fn mean_security(&self) -> bool {
        self.security_severity.is_some()
            || self.tags.0.iter().any(|tag| tag.eq_ignore_ascii_case("security"))
            || self.kind.as_ref().is_some_and(|kind| kind == "flake8-bandit")
    }
}

/// An array of bounded length. `null` reads as an empty one.
struct List<T>(Vec<T>);

impl<T> List<T> {
    /// SARIF writes -1 for "no index".
    fn at(&self, index: Option<i64>) -> Option<&T> {
        self.0.get(usize::try_from(index?).ok()?)
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = List<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an array")
            }

            fn visit_unit<E>(self) -> Result<List<T>, E> {
                Ok(List::default())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
                let mut list = Vec::new();
                while let Some(item) = items.next_element()? {
                    if list.len() == MOST_ENTRIES {
                        return Err(A::Error::custom(too_many()));
                    }
                    list.push(item);
                }
                Ok(List(list))
            }
        }

        deserializer.deserialize_any(Items(PhantomData))
    }
}
