//! The part of the config that says who the agents are.

use std::time::Duration;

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
}
