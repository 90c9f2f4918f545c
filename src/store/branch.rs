//! One of gap-loop's two branches, which both this clone and `origin` may have moved.

use anyhow::{Result, ensure};

use crate::{host::git::Repo, model::ids::CommitId};

pub struct Branch {
    pub name: &'static str,
    /// The commit to carry on from.
    pub tip: Option<CommitId>,
    /// Where it was on `origin` when last fetched. A push replaces this commit and no other.
    pub remote: Option<CommitId>,
    local: Option<CommitId>,
    /// Whether it moves only in this process.
    pub is_imagined: bool,
}

impl Branch {
    /// Writes nothing.
    pub fn open(repo: &Repo, name: &'static str) -> Result<Self> {
        let (local, remote) = (repo.branch(name), repo.remote_branch(name));
        let tip = match (&local, &remote) {
            (Some(local), Some(remote)) => {
                let seen = repo.resolve(&seen_reference(name));
                if repo.is_ancestor(remote, local) || seen.as_ref() == Some(remote) {
                    Some(local.clone())
                } else {
                    // What was published wins. gap-loop's own work can be done again, and a person's cannot.
                    let unpublished = repo.commits_between(remote, local)?;
                    let is_safe = |commit: &crate::host::git::Commit| {
                        commit.is_ours
                            || seen.as_ref().is_some_and(|seen| repo.is_ancestor(&commit.id, seen))
                            || repo
                                .default_branch()
                                .and_then(|base| repo.resolve(&base))
                                .is_some_and(|base| repo.is_ancestor(&commit.id, &base))
                    };
                    ensure!(
                        unpublished.iter().all(is_safe),
                        "{name} and origin/{name} have diverged, and the local one has a person's commit. Merge or rebase it, then run gap-loop again"
                    );
                    Some(remote.clone())
                }
            }
            _ => local.clone().or_else(|| remote.clone()),
        };
        Ok(Self { name, tip, remote, local, is_imagined: false })
    }

    pub fn move_to(&mut self, repo: &Repo, commit: &CommitId) -> Result<()> {
        if self.is_imagined {
            self.tip = Some(commit.clone());
            return Ok(());
        }
        repo.move_branch(self.name, self.local.as_ref(), commit)?;
        // After a rebase, only this tells a branch that has taken in `origin`'s from one that is behind it.
        let reference = seen_reference(self.name);
        if let Some(remote) = self.remote.as_ref().filter(|&remote| repo.resolve(&reference).as_ref() != Some(remote)) {
            repo.set_reference(&reference, remote)?;
        }
        (self.local, self.tip) = (Some(commit.clone()), Some(commit.clone()));
        Ok(())
    }
}

fn seen_reference(name: &str) -> String {
    format!("refs/gap-loop/seen/{name}")
}
