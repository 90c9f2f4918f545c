//! Recommends, to each agent, those of its own skills that suit a work item. It grants and proves nothing.

mod backend;
mod find;
mod rank;
mod record;

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

pub use self::record::{Recommendations, Use, uses};
use self::{
    backend::Backend,
    find::Skill,
    record::{Advice, Filtering, Item, Match, Missing},
};
use crate::{
    model::{
        claim::{Claim, Probe},
        text::{clip, one_line},
    },
    probe::site::Site,
    store::rules::Rules,
};

/// Below this, two texts share a word by chance.
const WEAKEST: f64 = 0.12;

/// Skills by name, each with how well it suits one task.
type Ranked = Vec<(Missing, f64)>;

/// A claim as a short work item. A whole brief would match everything.
pub fn work_item(claim: &Claim) -> String {
    let kind = match claim.probe {
        Some(Probe::Tests(_)) => "debug and fix failing tests",
        Some(Probe::Findings { .. }) => "fix lint findings",
        _ => "implement",
    };
    format!("{kind}: {} {}", claim.title, claim.smallest_fix.as_deref().unwrap_or_default())
}

/// `project` is the folder whose skills count. `site` confines the backend, if there is one.
pub fn recommend(rules: &Rules, site: &Site, project: &Path, id: &str, tasks: &[String]) -> Result<Recommendations> {
    let (config, tasks) = (&rules.config, Vec::from_iter(tasks.iter().map(|task| clip(&one_line(task), 300))));
    let libraries: IndexMap<_, _> =
        config.agents.iter().map(|(name, agent)| (name, find::reachable(agent, project))).collect();
    // What only another agent has is not even named as missing.
    let nobody_has = |name: &str| libraries.values().flatten().all(|skill| skill.name != name);
    let command = config.skills.backend.as_deref().map(|line| Backend { line, site, rules, project });
    let backend = if command.is_some() { "command" } else { "built-in" };

    let mut per_agent = IndexMap::new();
    for (&agent, skills) in &libraries {
        let ranked = match &command {
            Some(command) => command.rank(agent, skills, &tasks)?,
            None => Ok(tasks.iter().map(|task| built_in(task, skills, &config.skills.wanted)).collect()),
        };
        let item = |(task, ranked): (&String, Ranked)| {
            let (mut matches, mut missing) = (Vec::new(), Vec::new());
            for (named, confidence) in ranked {
                match skills.iter().find(|skill| skill.name == named.skill) {
                    Some(skill) => matches.push(found(agent, skill, confidence)),
                    None if nobody_has(&named.skill) => missing.push(named),
                    None => {}
                }
            }
            Item::new(task, matches, missing)
        };
        let advice = match ranked {
            Ok(ranked) => Advice::new(backend, tasks.iter().zip(ranked).map(item).collect()),
            Err((status, why)) => Advice { status, reason: Some(why), ..Advice::new(backend, Vec::new()) },
        };
        per_agent.insert(agent.clone(), advice);
    }

    let merged = |(at, task): (usize, &String)| {
        let items = || per_agent.values().filter_map(move |advice: &Advice| advice.results.get(at));
        let missing = items().next().map(|item| item.missing_skills.clone()).unwrap_or_default();
        Item::new(task, items().flat_map(|item| item.matches.clone()).collect(), missing)
    };
    let mut overall = Advice::new(backend, tasks.iter().enumerate().map(merged).collect());
    let failed = per_agent.values().find(|advice| advice.reason.is_some());
    if let Some(failed) = failed {
        (overall.status, overall.reason) = (failed.status, failed.reason.clone());
    }
    let status = if failed.is_some() { "partial" } else { "complete" };
    Ok(Recommendations {
        schema_version: record::SCHEMA,
        task_id: id.to_owned(),
        profile: "software-code",
        agent_filtering: Filtering { status, backend, agents: per_agent.keys().cloned().collect() },
        execution_tasks: tasks,
        overall,
        per_agent,
    })
}

fn found(agent: &str, skill: &Skill, confidence: f64) -> Match {
    let (path, confidence) = (skill.path.clone(), (confidence.clamp(0.0, 1.0) * 100.0).round() / 100.0);
    let (mode, source_agent_or_library) = (record::mode(confidence), agent.to_owned());
    Match { skill: skill.name.clone(), installed: true, path, confidence, mode, source_agent_or_library }
}

fn built_in(task: &str, skills: &[Skill], wanted: &IndexMap<String, String>) -> Ranked {
    let absent = wanted.iter().filter(|(name, _)| skills.iter().all(|skill| skill.name != **name));
    let all: Vec<_> = skills.iter().map(|skill| (&skill.name, &skill.description)).chain(absent).collect();
    let documents: Vec<_> = all.iter().map(|(name, description)| format!("{name} {description}")).collect();
    let named = all.iter().map(|&(name, _)| Missing {
        skill: name.clone(),
        install_hint: format!("add {name}/SKILL.md to a skills folder"),
    });
    named.zip(rank::similarities(task, &documents)).filter(|(_, similarity)| *similarity >= WEAKEST).collect()
}
