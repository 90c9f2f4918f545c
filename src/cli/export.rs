//! `gap-loop export`: what is on record, as one JSON object for other tools.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Exit, Global,
    output::print,
    status::{OnRecord, on_record},
};
use crate::store::{project::Project, source::Files, state::State};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    what: What,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    /// A record of each cycle that changed something
    Runs,
    /// Each gap's attempts, with the changes that were not taken
    Trajectories,
    /// The claims, and what each waits for
    Graph,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let state = State::open(&project.repo)?;
    let exported = match args.what {
        What::Runs => json!({"schema": "gap-loop.runs.v1", "runs": state.runs(&project.repo)?}),
        What::Trajectories => trajectories(&project, &state)?,
        What::Graph => graph(&project)?,
    };
    print(&format!("{exported:#}\n"))?;
    Ok(Exit::Pass)
}

fn trajectories(project: &Project, state: &State) -> Result<Value> {
    let files = Files::Tree(&project.repo, state.tree());
    let mut all = Vec::new();
    for (id, record) in state.memory.claims.iter().filter(|(_, record)| !record.attempts.is_empty()) {
        let mut not_taken = Vec::new();
        for path in files.list(&format!("journal/{id}"))? {
            let text = files.read(&path)?.map(|source| source.text);
            not_taken.push(json!({"path": path, "text": text}));
        }
        all.push(json!({"claim": id, "attempts": record.attempts, "parked": record.parked, "not_taken": not_taken}));
    }
    Ok(json!({"schema": "gap-loop.trajectories.v1", "trajectories": all}))
}

fn graph(project: &Project) -> Result<Value> {
    let mut edges = Vec::new();
    let OnRecord { report, rules, .. } = on_record(project)?;
    for claim in rules.claims.values() {
        edges.extend(claim.depends_on.iter().map(|id| json!({"from": claim.id, "to": id, "kind": "depends_on"})));
        edges.extend(claim.covers_claim.iter().map(|id| json!({"from": id, "to": claim.id, "kind": "covers_claim"})));
    }
    Ok(json!({"schema": "gap-loop.graph.v1", "nodes": report.claims, "edges": edges}))
}
