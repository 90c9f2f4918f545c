//! Recognises a project's tools, and writes a config and the workflows for them. It overwrites nothing.

mod compiled;
mod folder;
mod given;
mod javascript;
mod python;
mod render;
mod stack;

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};

pub use self::stack::Suite;
use self::{folder::Folder, stack::Stack};
use super::claimify::prose;
use crate::{
    model::spec::Spec,
    store::{
        address::Address,
        agents::PresetName,
        problem::Problem,
        project::{HOME, Project},
    },
};

pub struct Options {
    /// Beyond those that are recognised. One with the same name takes its place.
    pub suites: Vec<Suite>,
    pub agent: Option<PresetName>,
    pub action: Address,
    /// Whether to read the README's promises.
    pub from_repo: bool,
    /// How many jobs share the gate, if more than one does.
    pub shards: Option<u16>,
    /// The same for a cycle's attempts.
    pub lanes: Option<u16>,
}

pub struct Outcome {
    /// The names of the tools that were recognised.
    pub tools: Vec<&'static str>,
    /// Each path from the repository's root, and whether it was written or was there already.
    pub files: Vec<(String, bool)>,
    pub promises: Option<Spec>,
}

pub fn run(directory: &Path, options: &Options) -> Result<Outcome> {
    let project = Project::find(directory)?;
    let folder = Folder::nearest(&project.repo, directory)?;
    let recognisers = [python::stack, javascript::stack, compiled::rust, compiled::go, compiled::java];
    let mut stacks: Vec<Stack> = recognisers.iter().filter_map(|recognise| recognise(&folder)).collect();
    stacks.retain(|stack| !stack.suites.is_empty());

    let mut suites: Vec<Suite> = Vec::new();
    for mut suite in stacks.iter().flat_map(|stack| stack.suites.clone()) {
        if suites.iter().any(|other| other.name == suite.name) {
            suite.name = suite.tool.to_lowercase().replace("--", "").replace(' ', "-");
        }
        suites.push(suite);
    }
    for given in &options.suites {
        suites.retain(|suite| suite.name != given.name);
        suites.push(given.clone());
    }
    let has_config = folder.has(&format!("{HOME}/config.yaml"));
    let promises = options.from_repo.then(|| prose::readme(project.repo.root(), &folder.prefix)).transpose()?;
    let has_promises = promises.as_ref().is_some_and(|spec| !spec.requirements.is_empty());
    if suites.is_empty() && !has_config && !has_promises {
        let problem = Problem::new("no test runner or linter was recognised here");
        return Err(problem.help("name your command: gap-loop init --suite 'tests=make test'").into());
    }

    let branch = project.repo.default_branch().or_else(|| project.repo.current_branch());
    let plan = render::Plan {
        stacks: &stacks,
        suites: &suites,
        prefix: &folder.prefix,
        branch: branch.as_deref().unwrap_or("main"),
        options,
        has_config,
        has_promises,
    };
    let write = |(path, text): (String, Option<String>)| {
        let file = project.repo.root().join(&path);
        let is_new = text.map_or(Ok(false), |text| create(&file, &text));
        Ok((path.clone(), is_new.with_context(|| format!("could not write {path}"))?))
    };
    Ok(Outcome {
        files: plan.files()?.into_iter().map(write).collect::<Result<_>>()?,
        promises,
        tools: suites.iter().map(|suite| suite.tool).filter(|tool| !tool.is_empty()).collect(),
    })
}

/// False if something is there already.
fn create(file: &Path, text: &str) -> std::io::Result<bool> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::create_new(file) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
        created => created?.write_all(text.as_bytes()).map(|()| true),
    }
}
