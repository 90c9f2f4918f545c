//! `valp-skill-recommendations.v1`, and the few lines of it that go in a brief.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{find::expanded, rank::words};
use crate::model::text::clip;

pub const SCHEMA: &str = "valp-skill-recommendations.v1";

const STRONG: f64 = 0.22;
const IN_A_BRIEF: usize = 3;
const RISKY: &str = "auth authentication credential delete deploy migration password production secret security";

#[derive(Serialize)]
pub struct Recommendations {
    pub schema_version: &'static str,
    pub task_id: String,
    pub profile: &'static str,
    pub execution_tasks: Vec<String>,
    /// Over all agents. No brief is made from it.
    #[serde(flatten)]
    pub overall: Advice,
    pub per_agent: IndexMap<String, Advice>,
    pub agent_filtering: Filtering,
}

#[derive(Serialize)]
pub struct Filtering {
    pub status: &'static str,
    pub backend: &'static str,
    pub agents: Vec<String>,
}

#[derive(Serialize)]
pub struct Advice {
    pub status: Status,
    pub backend: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub results: Vec<Item>,
    pub missing_skills: Vec<Missing>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    NoMatches,
    Unavailable,
    Failed,
}

#[derive(Serialize)]
pub struct Item {
    pub task: String,
    pub routing: Routing,
    /// Best first.
    pub matches: Vec<Match>,
    pub missing_skills: Vec<Missing>,
}

#[derive(Serialize)]
pub struct Routing {
    pub priority: &'static str,
    pub decision: &'static str,
    pub reason: &'static str,
}

#[derive(Clone, Serialize)]
pub struct Match {
    pub skill: String,
    pub installed: bool,
    pub path: String,
    /// How alike the texts are. It is no probability.
    pub confidence: f64,
    pub mode: &'static str,
    pub source_agent_or_library: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Missing {
    pub skill: String,
    #[serde(default)]
    pub install_hint: String,
}

/// What an agent says that it did with a recommended skill.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Use {
    pub name: String,
    pub used: bool,
    pub reason: Option<String>,
}

/// A slip in this small matter must not void the question or the finding beside it.
pub fn uses<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Use>, D::Error> {
    Ok(Vec::deserialize(serde_json::Value::deserialize(deserializer)?).unwrap_or_default())
}

pub fn mode(confidence: f64) -> &'static str {
    if confidence >= STRONG { "auto-load" } else { "optional-load" }
}

impl Item {
    pub fn new(task: &str, mut matches: Vec<Match>, missing_skills: Vec<Missing>) -> Self {
        matches.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let mut names = std::collections::HashSet::new();
        matches.retain(|found| names.insert(found.skill.clone()));
        matches.truncate(5);
        let is_risky = words(task).any(|word| words(RISKY).any(|risky| risky == word));
        let (priority, decision, reason) = match matches.first() {
            _ if is_risky => ("P0", "recommend", "the work is sensitive, so ask before any side effect"),
            None => ("P3", "bypass", "no installed skill matches"),
            Some(best) if best.confidence >= STRONG => ("P1", "auto-load", "an installed skill matches strongly"),
            Some(_) => ("P2", "optional-load", "an installed skill matches weakly"),
        };
        Self { task: task.to_owned(), routing: Routing { priority, decision, reason }, matches, missing_skills }
    }
}

impl Advice {
    pub fn new(backend: &'static str, results: Vec<Item>) -> Self {
        let mut missing_skills: Vec<_> = results.iter().flat_map(|item| item.missing_skills.clone()).collect();
        missing_skills.sort_by(|a, b| a.skill.cmp(&b.skill));
        missing_skills.dedup_by(|a, b| a.skill == b.skill);
        let status =
            if results.iter().all(|item| item.matches.is_empty()) { Status::NoMatches } else { Status::Complete };
        Self { status, backend, reason: None, results, missing_skills }
    }

    fn shown(&self) -> impl Iterator<Item = (&Item, &Match)> {
        self.results.iter().flat_map(|item| item.matches.iter().map(move |found| (item, found))).take(IN_A_BRIEF)
    }
}

impl Recommendations {
    /// Whether there is anything worth keeping.
    pub fn says_something(&self) -> bool {
        self.overall.status != Status::NoMatches || !self.overall.missing_skills.is_empty()
    }

    /// The lines for one agent's brief. `record` is where the whole of this is kept.
    pub fn section(&self, agent: &str, record: Option<&str>) -> String {
        let Some(advice) = self.per_agent.get(agent) else { return String::new() };
        let installed = advice.shown().map(|(item, Match { skill, confidence, path, mode, .. })| {
            let (label, Routing { priority, decision, .. }) = (clip(&item.task, 80), &item.routing);
            let (path, mode) = (expanded(path), if *priority == "P0" { decision } else { mode });
            format!("{skill} (installed, {priority} {mode}, {confidence:.2}) at {}, for: {label}\n", path.display())
        });
        let missing = advice.missing_skills.iter().take(IN_A_BRIEF);
        let missing = missing.map(|missing| format!("{} (missing): {}\n", missing.skill, missing.install_hint));
        let lines: String = installed.chain(missing).collect();
        let record =
            record.filter(|_| !lines.is_empty()).map(|path| format!("Full record: {path} on the state branch"));
        lines + &record.unwrap_or_default()
    }

    /// Makes the paths of the project's skills absolute, for an agent that works in another folder.
    pub fn anchor(&mut self, project: &std::path::Path) {
        let items = self.per_agent.values_mut().flat_map(|advice| &mut advice.results);
        for found in items.flat_map(|item| &mut item.matches) {
            found.path = project.join(expanded(&found.path)).display().to_string();
        }
    }

    /// For each skill in the agent's brief, what it says that it did.
    pub fn usage(&self, agent: &str, said: &[Use]) -> Vec<String> {
        let line = |(_, Match { skill, .. }): (_, &Match)| match said.iter().find(|said| said.name == *skill) {
            Some(Use { used, reason, .. }) => {
                let reason = clip(reason.as_deref().unwrap_or("no reason given"), 200);
                format!("{agent} {} the skill {skill}: {reason}", if *used { "used" } else { "skipped" })
            }
            None => format!("{agent} did not say whether it used the skill {skill}"),
        };
        self.per_agent.get(agent).into_iter().flat_map(Advice::shown).map(line).collect()
    }
}
