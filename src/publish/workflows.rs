//! Starts the workflow runs that a command or a cycle calls for.

use anyhow::{Context, Result};

use super::Hub;
use crate::model::ids::CommitId;

/// Starts a cycle unless one is about to start. False if `daily` were dispatched in the last 24 hours.
pub fn start_cycle(hub: &Hub, workflow: &str, branch: &str, daily: Option<usize>) -> Result<bool> {
    let started = || -> Result<bool> {
        let runs = hub.client.dispatched_runs(workflow)?;
        if runs.iter().any(|run| matches!(run.status.as_str(), "queued" | "pending" | "requested")) {
            return Ok(true);
        } else if daily.is_some_and(|most| runs.len() >= most) {
            return Ok(false);
        }
        hub.client.dispatch(workflow, branch, &runs)?;
        Ok(true)
    };
    started().with_context(|| format!("`converge-workflow` is {workflow}"))
}

/// False if the gate has no finished run at this commit.
pub fn rerun_gate(hub: &Hub, workflow: &str, head: &CommitId) -> Result<bool> {
    let started = || -> Result<bool> {
        let Some(run) = hub.client.run_for(workflow, head)?.filter(|run| run.status == "completed") else {
            return Ok(false);
        };
        hub.client.rerun(&run)?;
        Ok(true)
    };
    started().with_context(|| format!("`gate-workflow` is {workflow}"))
}
