//! Keeps the work of a cycle that a person overtook, for the next cycle to put on top of what they did.

use anyhow::Result;

use super::{branches::Branches, verify};
use crate::{
    host::git::{Commit, Repo, Update},
    model::ids::CommitId,
    store::{STATE_BRANCH, outbox::Outbox, state::State},
};

/// A move of the state branch alone, to the cycle's state with its new commits. Nothing if the cycle
/// changed no state, or another cycle has published since.
pub fn update(repo: &Repo, outbox: &Outbox, now: &Branches) -> Result<Option<Update>> {
    let (manifest, from) = (&outbox.manifest, now.state.clone());
    let Some(to) = manifest.state.to.as_ref().filter(|to| manifest.state.from == from && Some(*to) != from.as_ref())
    else {
        return Ok(None);
    };
    outbox.unpack(repo)?;
    let commits = |tip: &Option<CommitId>| -> Result<Vec<Commit>> {
        tip.as_ref().map_or(Ok(Vec::new()), |tip| repo.commits_between(&manifest.base, tip))
    };
    // A replayed commit keeps its message. If the person took it off the branch, it stays off.
    let (old, mut new) = (commits(&manifest.staging.from)?, commits(&manifest.staging.to)?);
    new.retain(|commit| commit.is_ours && old.iter().all(|old| old.message != commit.message));
    let to = State::strand(repo, to, &new)?;
    let published = [&manifest.base].into_iter().chain(&manifest.staging.from);
    verify::state(repo, from.as_ref(), &to, &Vec::from_iter(published))?;
    Ok(Some(Update { branch: STATE_BRANCH, from, to }))
}
