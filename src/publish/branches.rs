//! Brings the default branch and gap-loop's two branches from `origin`.

use anyhow::{Context, Result};

use crate::{
    github::Site,
    host::git::{Remote, Repo},
    model::{
        decision::{Decision, Order},
        ids::CommitId,
    },
    store::{STAGING_BRANCH, STATE_BRANCH, state::State},
};

/// Where the branches are on `origin`.
pub struct Branches {
    pub base_branch: String,
    pub base: CommitId,
    pub staging: Option<CommitId>,
    pub state: Option<CommitId>,
}

pub fn origin<'r>(repo: &'r Repo, site: &Site) -> Remote<'r> {
    repo.origin(site.git_url(), site.server.as_str(), site.token.clone())
}

impl Branches {
    /// `base` stands in for the default branch.
    pub fn fetch(remote: &Remote, base: Option<&str>) -> Result<Self> {
        let mut heads = remote.heads(&[STAGING_BRANCH, STATE_BRANCH].into_iter().chain(base).collect::<Vec<_>>())?;
        let base_branch = base.map(str::to_owned).or(heads.default_branch);
        let base_branch = base_branch.context("origin has no default branch. Name one with the `base` input")?;
        let base =
            heads.tips.get(&base_branch).cloned().with_context(|| format!("origin has no branch {base_branch}"))?;
        let (staging, state) = (heads.tips.remove(STAGING_BRANCH), heads.tips.remove(STATE_BRANCH));
        remote.connect(&base, staging.as_ref().unwrap_or(&base))?;
        // The state's history holds the trees on which claims were RED.
        remote.fetch(&Vec::from_iter(&state), true)?;
        remote.track(&base_branch, Some(&base))?;
        remote.track(STAGING_BRANCH, staging.as_ref())?;
        remote.track(STATE_BRANCH, state.as_ref())?;
        Ok(Self { base_branch, base, staging, state })
    }

    /// Fetches what each newly declined pull request held, since its branch may be gone.
    pub fn fetch_declined(&self, repo: &Repo, remote: &Remote, decisions: &[Decision]) -> Result<()> {
        let applied =
            self.state.as_ref().map(|tip| State::memory_at(repo, tip)).transpose()?.unwrap_or_default().applied;
        decisions.iter().filter(|decision| !applied.contains(&decision.id)).try_for_each(|decision| {
            match &decision.order {
                Order::Decline { head } => remote.connect(&self.base, head),
                _ => Ok(()),
            }
        })
    }
}
