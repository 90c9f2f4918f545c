//! The part of the config that says who the agents are.

use std::{num::NonZeroUsize, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::IntoDeserializer};

use super::{config::Config, yaml};
use crate::model::role::Role;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Agent {
    /// A coding agent that gap-loop knows how to install, run and read.
    #[serde(deserialize_with = "yaml::maybe_any_case")]
    pub preset: Option<PresetName>,
    /// Any program that reads a brief on standard input and edits the files in its folder.
    pub command: Option<String>,
    /// The model that the preset asks for. The default is the program's own.
    pub model: Option<String>,
    /// Further arguments for the preset's program.
    #[serde(deserialize_with = "yaml::list")]
    pub args: Vec<String>,
    /// The parts that it may play. A preset plays all by default, and a command only `sculptor`.
    #[serde(deserialize_with = "roles")]
    pub roles: Vec<Role>,
    /// Its model family, where the model's name does not show it. An auditor comes from another one if it can.
    pub family: Option<String>,
    /// Variables that only this agent gets. A preset gets its own key without being told.
    #[serde(deserialize_with = "yaml::list")]
    pub env: Vec<String>,
    /// Seconds that one call may take.
    pub timeout: Option<u64>,
    /// Prices the calls of a program that reports tokens but no cost.
    pub price: Option<Price>,
    /// Further folders of skills that this agent can reach.
    #[serde(deserialize_with = "yaml::list")]
    pub skills: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PresetName {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

/// When a gap goes to a panel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Panel {
    /// After two attempts in a row without progress, and when the score is low.
    #[default]
    Plateau,
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Audit {
    /// Whether agents' fixes are audited, when some agent plays `auditor`.
    pub enabled: bool,
    /// How many Socratic questions an audit answers, beyond its checklist. There are 24.
    pub socratic_depth: usize,
    /// Fixes in one audit.
    pub batch: NonZeroUsize,
}

impl Default for Audit {
    fn default() -> Self {
        Self { enabled: true, socratic_depth: 6, batch: const { NonZeroUsize::new(10).unwrap() } }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Skills {
    /// A command that ranks skills, in place of the built-in ranker.
    pub backend: Option<String>,
    /// Skills that would help, each with its description. One that suits a gap and that no agent has is listed as missing.
    #[serde(deserialize_with = "yaml::unique_keys")]
    pub wanted: IndexMap<String, String>,
}

/// What agents may take in one day, in UTC, over all cycles and runners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Daily {
    pub calls: u32,
    pub dollars: f64,
    /// The time of all calls together.
    pub minutes: f64,
}

impl Default for Daily {
    fn default() -> Self {
        Self { calls: 400, dollars: 40.0, minutes: 360.0 }
    }
}

fn roles<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Role>, D::Error> {
    let names: Vec<String> = yaml::list(deserializer)?;
    names.into_iter().map(|name| Role::deserialize(name.to_lowercase().into_deserializer())).collect()
}

impl Agent {
    pub fn plays(&self, role: Role) -> bool {
        if self.roles.is_empty() { self.preset.is_some() || role == Role::Sculptor } else { self.roles.contains(&role) }
    }

    pub fn call_timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(20 * 60))
    }

    /// The key at fault, what is wrong, and what to do.
    pub(super) fn fault(&self) -> Option<(&'static str, &'static str, &'static str)> {
        let is_price = |dollars: f64| dollars.is_finite() && dollars >= 0.0;
        Some(match (&self.preset, self.command.as_deref().filter(|line| !line.trim().is_empty())) {
            (None, None) => ("command", "this agent has nothing to run", "give it a `preset` or a `command`"),
            (Some(_), Some(_)) => ("command", "this agent has a `preset` and a `command`", "keep one of the two"),
            (None, _) if !self.args.is_empty() => ("args", "`args` is for a preset", "put them in the `command`"),
            _ if self.timeout == Some(0) => ("timeout", "the timeout is 0", "give it in seconds"),
            _ if self.price.is_some_and(|price| !is_price(price.input) || !is_price(price.output)) => {
                ("price", "this is not a usable price", "give it in dollars for a million tokens")
            }
            _ => return None,
        })
    }
}

impl Config {
    /// The names of the agents that may play a role, in the config's order.
    pub fn cast(&self, role: Role) -> Vec<&str> {
        self.agents.iter().filter(|(_, agent)| agent.plays(role)).map(|(name, _)| name.as_str()).collect()
    }

    pub fn can_seat_panel(&self) -> bool {
        self.panel != Panel::Never && !self.cast(Role::Expert).is_empty() && !self.cast(Role::Arbiter).is_empty()
    }

    pub fn audits(&self) -> bool {
        self.audit.enabled && !self.cast(Role::Auditor).is_empty()
    }

    /// The auditors that are independent of these agents. A fresh read-only run of a preset always is.
    /// Of a command gap-loop knows only the text, so that must differ.
    pub fn auditors_of(&self, seats: &[String]) -> Vec<&str> {
        let words = |name: &str| Some(Vec::from_iter(self.agents.get(name)?.command.as_deref()?.split_whitespace()));
        let mut auditors = self.cast(Role::Auditor);
        auditors
            .retain(|name| words(name).is_none_or(|own| seats.iter().all(|seat| words(seat).as_ref() != Some(&own))));
        auditors
    }
}
