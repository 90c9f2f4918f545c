//! One `gaps.yaml` or `gaps.draft.yaml`: its entries, and text patches that keep all else as it was.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_yaml::{Mapping, Value};

use super::{
    config::{NAME_HELP, is_name},
    patch::{dash_indent, indent_of, indented, patch},
    problem::Problem,
    recurve,
    source::Source,
    yaml,
};
use crate::model::{
    claim::{Claim, Class, Globs, Probe, Severity, Status},
    ids::ClaimId,
};

/// A claim as it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    pub title: String,
    /// A draft may leave it out.
    #[serde(default, deserialize_with = "yaml::maybe_any_case")]
    pub status: Option<Status>,
    #[serde(default, deserialize_with = "yaml::maybe_any_case")]
    pub severity: Option<Severity>,
    #[serde(default, deserialize_with = "yaml::maybe_any_case")]
    pub class: Option<Class>,
    /// A script, from the suite's folder. Exit 0 is GREEN, 1 RED, 3 SKIP.
    pub probe: Option<String>,
    /// Patterns over `classname::name`.
    #[serde(default, deserialize_with = "yaml::list")]
    pub tests: Vec<String>,
    pub findings: Option<Findings>,
    /// All the files that the script is shown.
    #[serde(default, deserialize_with = "yaml::list")]
    pub inputs: Globs,
    /// The one artifact of the suite's `reads` that the script needs, or `none`.
    pub reads: Option<String>,
    #[serde(default, deserialize_with = "yaml::list")]
    pub depends_on: Vec<String>,
    /// Claims that this one is a part of.
    #[serde(default, deserialize_with = "yaml::list")]
    pub covers_claim: Vec<String>,
    /// Sections of GAPS.md that describe it, if not the one named by its id.
    #[serde(default, deserialize_with = "yaml::list")]
    pub covers: Vec<String>,
    /// Where its sentence is, such as `spec.md:12`.
    pub source: Option<String>,
    /// On a draft: what a person must answer before its probe is written.
    pub question: Option<String>,
    pub observed: Option<String>,
    #[serde(default, deserialize_with = "free_text")]
    pub evidence: Vec<String>,
    pub smallest_fix: Option<String>,
    /// Why it was deferred, accepted or retired.
    pub reason: Option<String>,
    /// Why the claim has no trap.
    pub trap_waiver: Option<String>,
    /// Why the probe may SKIP.
    pub oracle_waiver: Option<String>,
    /// A stricter script for `drill --diff`.
    pub reference: Option<String>,
    pub unlocks: Option<String>,
    pub group: Option<String>,
    pub adversarial_twin: Option<String>,
    pub min_governor_tier: Option<String>,
    /// On a draft: its probe is yet to be written.
    #[schemars(with = "Option<bool>")]
    pub needs_authoring: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Findings {
    pub rule: String,
    #[serde(default, alias = "path", deserialize_with = "yaml::list", skip_serializing_if = "Globs::is_empty")]
    pub paths: Globs,
}

/// YAML reads `- see: this` as a mapping, but whoever wrote it meant text.
pub(super) fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => serde_yaml::to_string(&other).unwrap_or_default().trim_end().to_owned(),
    }
}

fn free_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Sequence(items) => items.into_iter().map(text_of).collect(),
        one => vec![text_of(one)],
    })
}

/// The text, unless it is blank or a way to say no.
fn unless_denied(text: Option<&String>) -> Option<String> {
    let text = text?.trim();
    (!["", "false", "no", "off"].contains(&text.to_lowercase().as_str())).then(|| text.to_owned())
}

impl Entry {
    pub fn needs_authoring(&self) -> bool {
        unless_denied(self.needs_authoring.as_ref()).is_some() || self.probes().is_empty()
    }

    fn probes(&self) -> Vec<Probe> {
        let script = self.probe.clone().map(Probe::Script);
        let tests = (!self.tests.is_empty()).then(|| Probe::Tests(self.tests.clone()));
        let findings = self.findings.clone().map(|Findings { rule, paths }| Probe::Findings { rule, paths });
        [script, tests, findings].into_iter().flatten().collect()
    }

    /// The claim, or the key at fault with what is wrong and what to do.
    pub fn to_claim(&self, suite: &str) -> Result<Claim, (&'static str, String, &'static str)> {
        let fault = |key, message: &str, help| Err((key, format!("claim {}: {message}", self.id), help));
        let mut probes = self.probes();
        let Some(status) = self.status else { return fault("id", "`status` is missing", "add `status: open`") };
        if !is_name(&self.id) {
            return fault("id", "this is not a usable id", NAME_HELP);
        } else if self.title.trim().is_empty() {
            return fault("title", "the title is empty", "say what is true once the claim holds");
        } else if probes.len() > 1 {
            return fault("id", "it has more than one of `probe`, `tests` and `findings`", "make a claim of each");
        } else if self.probe.is_none() && !probes.is_empty() && !self.inputs.is_empty() {
            return fault("inputs", "only a script has `inputs` of its own", "give them to the suite, in the config");
        } else if probes.is_empty() && matches!(status, Status::Open | Status::Closed) {
            return fault("id", "nothing measures it", "give it one of `probe`, `tests` and `findings`");
        }
        for (key, waiver) in [("trap_waiver", &self.trap_waiver), ("oracle_waiver", &self.oracle_waiver)] {
            if waiver.as_ref().is_some_and(|text| ["true", "yes", "on"].contains(&text.to_lowercase().as_str())) {
                return fault(key, "a waiver needs a reason", "say why, in words");
            }
        }
        let ids = |ids: &[String]| ids.iter().map(ClaimId::new).collect();
        Ok(Claim {
            id: ClaimId::new(&self.id),
            suite: suite.to_owned(),
            title: crate::model::text::one_line(&self.title),
            status,
            severity: self.severity.unwrap_or(if self.findings.is_some() {
                Severity::Friction
            } else {
                Severity::Feature
            }),
            class: self.class,
            probe: probes.pop(),
            inputs: self.inputs.clone(),
            depends_on: ids(&self.depends_on),
            covers_claim: ids(&self.covers_claim),
            covers: self.covers.clone(),
            evidence: self.evidence.clone(),
            observed: self.observed.clone(),
            smallest_fix: self.smallest_fix.clone(),
            trap_waiver: unless_denied(self.trap_waiver.as_ref()),
            oracle_waiver: unless_denied(self.oracle_waiver.as_ref()),
            reference: self.reference.clone(),
            reads: self.reads.clone(),
        })
    }

    /// The fields that say something.
    pub(super) fn fields(&self) -> Result<Mapping> {
        let mut fields: Mapping = serde_yaml::from_value(serde_yaml::to_value(self)?)?;
        fields.retain(|_, value| !value.is_null() && value.as_sequence().is_none_or(|items| !items.is_empty()));
        Ok(fields)
    }

    /// The entry as an item of a list.
    pub fn to_item(&self) -> Result<String> {
        Ok(serde_yaml::to_string(&[self.fields()?])?)
    }

    /// This entry, with those fields changed that differ between `from` and `to`.
    pub fn with_changes(&self, from: &Self, to: &Self) -> Result<Self> {
        let (mut fields, from, to) = (self.fields()?, from.fields()?, to.fields()?);
        fields.retain(|key, _| to.contains_key(key) || !from.contains_key(key));
        fields.extend(to.into_iter().filter(|(key, value)| from.get(key) != Some(value)));
        Ok(serde_yaml::from_value(Value::Mapping(fields))?)
    }
}

#[derive(Clone, Debug)]
pub struct Ledger {
    pub source: Source,
    pub entries: Vec<Entry>,
    is_recurve: bool,
}

impl Ledger {
    pub fn parse(mut source: Source, is_recurve: bool) -> Result<Self, Problem> {
        // To YAML a lone CR ends a line too, and edits go by lines.
        if source.text.contains('\r') {
            source.text = source.text.replace('\r', "\n");
        }
        let entries = if is_recurve { Some(recurve::entries(&source)?) } else { yaml::parse(&source)? };
        Ok(Self { source, entries: entries.unwrap_or_default(), is_recurve })
    }

    /// The entry that the text of one item stands for.
    fn read(&self, item: &str) -> Option<Entry> {
        let [entry] =
            Self::parse(self.source.with_text(item.to_owned()), self.is_recurve).ok()?.entries.try_into().ok()?;
        Some(entry)
    }

    /// A problem at a key of an entry, or else at the entry.
    pub fn problem(&self, entry: usize, key: &str, message: impl Into<String>) -> Problem {
        let item = self.items().get(entry).cloned().unwrap_or_default();
        let first = self.source.text[..item.start].matches('\n').count() + 1;
        let mut lines = self.source.text[item].lines().enumerate();
        let found = lines.find_map(|(at, line)| {
            let rest = line.trim_start_matches([' ', '-']);
            rest.strip_prefix(key)?.starts_with(':').then(|| (first + at, line.len() - rest.len()))
        });
        let (line, column) = found.unwrap_or((first, 0));
        self.source.problem(line, column, message)
    }

    /// Where each entry's lines are, with the comments directly above it. Inside an item of a block
    /// list, every line is indented further than its dash.
    fn items(&self) -> Vec<Range<usize>> {
        let mut items: Vec<Range<usize>> = Vec::new();
        let (mut at, mut list_indent, mut comments) = (0, None, None);
        for line in self.source.text.split_inclusive('\n') {
            let (indent, rest) = (indent_of(line), line.trim());
            let is_inside = list_indent.is_some_and(|list| indent > list);
            let is_dash = rest.split(' ').next() == Some("-");
            if is_dash && indent == *list_indent.get_or_insert(indent) {
                // Comments above the first entry are about the whole file.
                items.push(comments.take().filter(|_| !items.is_empty()).unwrap_or(at)..at + line.len());
            } else if rest.is_empty() || rest == "..." {
                comments = None;
            } else if rest.starts_with('#') && !is_inside {
                comments.get_or_insert(at);
            } else if let Some(item) = items.last_mut() {
                (item.end, comments) = (at + line.len(), None);
            }
            at += line.len();
        }
        items
    }

    /// The text of an entry, comments included, with only its changed fields rewritten.
    pub fn item_as(&self, entry: usize, wanted: &Entry) -> Result<String> {
        let item = self.items().get(entry).cloned().context(FLOW_STYLE)?;
        patch(&self.source.text[item], &self.entries[entry], wanted, |text| self.read(text))
    }

    /// The ledger with each entry as `fate` leaves it, or removed, and with `added` items at its end.
    pub fn edit(&self, mut fate: impl FnMut(&Entry) -> Option<Entry>, added: &[String]) -> Result<Self> {
        let (text, items) = (&self.source.text, self.items());
        let fates: Vec<_> = self.entries.iter().map(&mut fate).collect();
        if added.is_empty() && self.entries.iter().zip(&fates).all(|(entry, fate)| fate.as_ref() == Some(entry)) {
            return Ok(self.clone());
        }
        ensure!(items.len() == self.entries.len(), "{}: {FLOW_STYLE}", self.source.path);
        let (mut edited, mut done) = (String::new(), 0);
        for ((item, entry), fate) in items.iter().zip(&self.entries).zip(&fates) {
            edited.push_str(&text[done..item.start]);
            if let Some(wanted) = fate {
                edited.push_str(&patch(&text[item.clone()], entry, wanted, |text| self.read(text))?);
            }
            done = item.end;
        }
        if items.is_empty() {
            edited.extend(text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("[]")));
            done = text.len();
        }
        let mut expected: Vec<_> = fates.into_iter().flatten().collect();
        let indent = items.first().map_or(0, |item| dash_indent(&text[item.clone()]));
        for item in added {
            if !edited.is_empty() {
                edited.push_str(if edited.ends_with('\n') { "\n" } else { "\n\n" });
            }
            edited.push_str(&indented(item, indent));
            expected.extend(self.read(item));
        }
        edited.push_str(&text[done..]);
        let checked = Self::parse(self.source.with_text(edited), self.is_recurve)
            .ok()
            .filter(|ledger| ledger.entries == expected);
        checked.with_context(|| {
            format!("{}: the edit would have changed more than it should, so it was not made", self.source.path)
        })
    }
}

const FLOW_STYLE: &str = "gap-loop edits a ledger only when each claim starts on a line of its own with `- `";
