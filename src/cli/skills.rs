//! `gap-loop skills`.

use std::fmt::Write;

use anyhow::Result;

use super::{
    Exit, Global,
    output::{Format, print},
};
use crate::{
    agent::skills::{self, Recommendations},
    host::sandbox::Role,
    probe::site::Site,
    render::terminal::defused,
    store::problem::Problem,
};

#[derive(clap::Args)]
pub struct Args {
    /// Claims, or work items in a few words. The default is every gap
    items: Vec<String>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let rules = project.rules()?;
    if rules.config.agents.is_empty() {
        return Err(Problem::new("the config has no agent, and skills belong to agents").help("add `agents`").into());
    }
    let item = |text: &String| rules.claims.get(text.as_str()).map_or_else(|| text.clone(), skills::work_item);
    let items: Vec<_> = match args.items.is_empty() {
        true => rules.claims.values().filter(|claim| claim.is_gap()).map(skills::work_item).collect(),
        false => args.items.iter().map(item).collect(),
    };
    let (site, folder) = (Site::open(&project, "skills", Role::Agent)?, project.repo.root().join(&rules.prefix));
    let recommended = skills::recommend(&rules, &site, &folder, "skills", &items)?;
    match global.format {
        Format::Json => print(&(serde_json::to_string(&recommended)? + "\n"))?,
        _ if items.is_empty() => print("There is no gap. Name a claim, or describe some work.\n")?,
        _ => print(&defused(&listing(&recommended)))?,
    }
    Ok(if recommended.overall.reason.is_some() { Exit::Error } else { Exit::Pass })
}

fn listing(recommended: &Recommendations) -> String {
    let mut out = String::new();
    for (agent, advice) in &recommended.per_agent {
        _ = writeln!(out, "agent {agent}{}", advice.reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default());
        for item in &advice.results {
            _ = writeln!(out, "  {} {}: {}", item.routing.priority, item.routing.decision, item.task);
            item.matches.iter().for_each(|it| _ = writeln!(out, "    {:.2} {} ({})", it.confidence, it.skill, it.path));
            item.missing_skills
                .iter()
                .for_each(|it| _ = writeln!(out, "    missing: {} ({})", it.skill, it.install_hint));
        }
    }
    out
}
