//! The agent programs that gap-loop knows. All that it knows of each is in `presets.yaml`.

use std::{collections::HashMap, env, os::unix::fs::PermissionsExt, path::PathBuf, sync::LazyLock};

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::{Environment, Value};
use serde::Deserialize;

use super::events::Reader;
use crate::store::agents::PresetName;

static PRESETS: LazyLock<HashMap<PresetName, Preset>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("presets.yaml")).expect("presets.yaml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub program: String,
    /// On npm.
    pub package: String,
    pub version: String,
    /// Whose models it runs, if only one maker's.
    pub family: Option<String>,
    /// Variables that may hold its key, the usual one first.
    pub keys: Vec<String>,
    /// The variable that points it at another server.
    pub url: String,
    /// Where it looks for skills: from the project, from `~`, or absolute.
    pub skills: Vec<String>,
    #[serde(default)]
    pass: Vec<String>,
    #[serde(default)]
    set: IndexMap<String, IndexMap<String, String>>,
    args: IndexMap<String, Vec<String>>,
    pub(super) read: Reader,
}

impl Preset {
    pub fn of(name: PresetName) -> &'static Self {
        &PRESETS[&name]
    }

    /// Such as `@openai/codex@0.177.4`.
    pub fn pinned(&self) -> String {
        format!("{}@{}", self.package, self.version)
    }

    /// What a person would type.
    pub fn install_command(&self) -> String {
        format!("npm install --global {}", self.pinned())
    }

    /// The program, if it is on `PATH`.
    pub fn locate(&self) -> Option<PathBuf> {
        let runs = |file: &PathBuf| file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
        let path = env::var_os("PATH")?;
        env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(&self.program))
            .find(runs)
    }

    /// Whether its output says what a call cost.
    pub fn reports_cost(&self) -> bool {
        self.read.dollars.is_some()
    }

    /// The variables that the sandbox lets through to it.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().chain([&self.url]).chain(&self.pass)
    }

    pub(super) fn arguments(&self, facts: &Value) -> Result<Vec<String>> {
        let jinja = Environment::new();
        let args = chosen(&self.args, facts)?.into_iter().flatten();
        args.map(|arg| Ok(jinja.render_str(arg, facts.clone())?)).collect()
    }

    pub(super) fn settings(&self, facts: &Value) -> Result<Vec<(String, String)>> {
        let jinja = Environment::new();
        let settings = chosen(&self.set, facts)?.into_iter().flatten();
        settings.map(|(name, value)| Ok((name.clone(), jinja.render_str(value, facts.clone())?))).collect()
    }
}

/// The values whose condition holds.
fn chosen<'a, T>(by_condition: &'a IndexMap<String, T>, facts: &Value) -> Result<Vec<&'a T>> {
    let (jinja, mut values) = (Environment::new(), Vec::new());
    for (condition, value) in by_condition {
        if jinja.compile_expression(condition)?.eval(facts.clone())?.is_true() {
            values.push(value);
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;
    use minijinja::context;

    use super::*;

    #[test]
    fn every_preset_takes_a_model_and_runs_a_judge_differently_from_a_sculptor() {
        for &name in PresetName::value_variants() {
            let line = |edits: bool| {
                let facts = context! { edits => edits, model => "some-model" };
                (Preset::of(name).arguments(&facts).unwrap(), Preset::of(name).settings(&facts).unwrap())
            };
            assert!(line(true).0.contains(&"some-model".to_owned()), "{name:?}");
            assert_ne!(line(true), line(false), "{name:?}");
            Preset::of(name).read.all("{}\n{\"type\": \"result\"}".as_bytes()).unwrap();
        }
    }
}
