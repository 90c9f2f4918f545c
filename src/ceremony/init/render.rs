//! Fills in the templates.

use std::path::Path;

use anyhow::Result;
use minijinja::{Environment, context, syntax::SyntaxConfig, value::Serde};

use super::{
    Options,
    stack::{Stack, Suite, Toolchain},
};
use crate::{
    agent::Preset,
    store::{agents::PresetName, drafts, project::HOME, schema::Schema},
};

const TEMPLATES: [(&str, &str); 5] = [
    ("config", include_str!("templates/config.yaml")),
    ("steps", include_str!("templates/steps.yml")),
    ("converge", include_str!("templates/converge.yml")),
    ("gate", include_str!("templates/gate.yml")),
    ("commands", include_str!("templates/commands.yml")),
];

pub struct Plan<'a> {
    pub stacks: &'a [Stack],
    pub suites: &'a [Suite],
    pub prefix: &'a str,
    pub branch: &'a str,
    pub options: &'a Options,
    pub has_config: bool,
    pub has_promises: bool,
}

impl Plan<'_> {
    /// Each path from the repository's root, with its text unless it is known to be there.
    pub fn files(&self) -> Result<Vec<(String, Option<String>)>> {
        let mut templates = Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.add_filter("yaml", scalar);
        // GitHub's expressions have the same braces as ours.
        templates.add_function("expression", |text: &str| ["${{ ", text, " }}"].concat());
        TEMPLATES.iter().try_for_each(|(name, text)| templates.add_template(name, text))?;

        let Options { agent, action, suites: given, shards, lanes, .. } = self.options;
        let setup: Vec<_> = self.stacks.iter().filter_map(|stack| stack.setup.as_deref()).collect();
        // Of a command that we did not write, we cannot tell what it needs, and the runner has the most.
        let image_serves = given.is_empty()
            && !self.has_config
            && !self.suites.is_empty()
            && self.stacks.iter().all(|stack| matches!(stack.toolchain, Toolchain::Python { image_serves: true, .. }));
        let schemas = action.file("schemas");
        let values = context! {
            setup => setup.join(" && "),
            suites => Serde(self.suites),
            spec => Serde(self.has_promises.then_some(drafts::SUITE).filter(|name| self.suites.iter().all(|it| it.name != *name))),
            stacks => Serde(self.stacks),
            agent => Serde(agent),
            key => Serde(agent.map(|agent| &Preset::of(agent).keys[0])),
            // The others need a later Node than the image has.
            image_runs_agent => matches!(agent, None | Some(PresetName::Claude | PresetName::Codex)),
            schemas => schemas.as_deref().unwrap_or("schemas"),
            container => action.uses(""),
            host => action.uses("/host"),
            is_pinned => action.is_pinned(),
            prefix => self.prefix,
            branch => self.branch,
            shards => *shards,
            lanes => *lanes,
            image_serves,
        };
        let fill = |name: &str| templates.get_template(name)?.render(&values);

        let home = |file: &str| Path::new(self.prefix).join(HOME).join(file).to_string_lossy().into_owned();
        let mut files = vec![(home("config.yaml"), (!self.has_config).then(|| fill("config")).transpose()?)];
        if schemas.is_none() && !self.has_config {
            let copy = |schema: Schema| (home(&format!("schemas/{}", schema.file_name())), Some(schema.text()));
            files.extend([Schema::Config, Schema::Ledger].map(copy));
        }
        for name in ["converge", "gate", "commands"] {
            files.push((format!(".github/workflows/gap-loop-{name}.yml"), Some(fill(name)?)));
        }
        Ok(files)
    }
}

/// The text as a YAML value on one line, with quotes only if it needs them.
fn scalar(text: &str) -> String {
    let written = serde_yaml::to_string(text).ok().map(|yaml| yaml.trim_end().to_owned());
    written.filter(|yaml| !yaml.contains('\n')).unwrap_or_else(|| serde_json::Value::from(text).to_string())
}
