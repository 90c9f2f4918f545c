//! Puts the staging branch on top of the default branch, without the fixes that people turned down.
//!
//! gap-loop's own commits are replayed. A branch with a person's commit is never rewritten: the
//! default branch is merged into it.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;

use super::Staging;
use crate::{
    host::git::{Commit, Content, Repo},
    model::{
        ids::{CommitId, Digest, TreeId},
        text::some_of,
    },
    store::{STAGING_BRANCH, fixes, rules::Rules, source::Files},
};

pub struct Rebase<'a> {
    repo: &'a Repo,
    pub base: CommitId,
    pub rules: Arc<Rules>,
    declined: &'a BTreeSet<Digest>,
}

impl<'a> Rebase<'a> {
    pub fn new(staging: &Staging<'a>, declined: &'a BTreeSet<Digest>) -> Result<Self> {
        let (base, rules) = (staging.base_commit()?.clone(), staging.base.subject.rules.clone());
        Ok(Self { repo: staging.judge.repo(), base, rules, declined })
    }

    /// The new tip, or why a person must step in.
    pub fn run(&self, tip: &CommitId) -> Result<Result<CommitId, String>> {
        let Self { repo, base, .. } = self;
        let Some(fork) = repo.merge_base(base, tip) else {
            return Ok(Err(format!(
                "{STAGING_BRANCH} shares no history with the default branch in this clone. Fetch more history, or delete the branch"
            )));
        };
        let commits = repo.commits_between(base, tip)?;
        let (forked, staged) = (repo.tree_of(&fork)?, repo.tree_of(tip)?);
        // After a squash or a rebase, only the content shows that the branch was merged.
        let merged_into = |commit: &CommitId| -> Result<_> {
            let tree = repo.tree_of(commit)?;
            Ok((repo.merge(&forked, &tree, &staged)?, tree))
        };
        let is_in = |commit: &CommitId| merged_into(commit).map(|(merged, tree)| merged == Ok(tree));
        // The default branch may since have changed or reverted what it took.
        let was_merged = || -> Result<bool> {
            let Some(path) = repo.changed_paths(&forked, &staged)?.pop() else { return Ok(false) };
            let since = repo.commits_between(&fork, base)?;
            let at = |commit: &CommitId| repo.id_at(&repo.tree_of(commit).ok()?, &path).ok()?;
            let changes_it =
                |commit: &&Commit| commit.parents.first().is_none_or(|parent| at(parent) != at(&commit.id));
            for commit in since.iter().filter(changes_it).map(|commit| &commit.id).chain([base]) {
                if is_in(commit)? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        if commits.is_empty() || (&fork != base && was_merged()?) {
            return Ok(Ok(base.clone()));
        }
        let unwanted: Vec<_> =
            fixes::standing(&commits).map(|(commit, _)| commit).filter(|commit| self.is_declined(commit)).collect();
        if &fork == base && unwanted.is_empty() {
            return Ok(Ok(tip.clone()));
        }
        if commits.iter().all(|commit| commit.is_ours) {
            let mut wanted = commits.iter().filter(|commit| !self.is_declined(commit));
            return wanted
                .try_fold(base.clone(), |onto, commit| Ok(self.replay(commit, &onto)?.unwrap_or(onto)))
                .map(Ok);
        }

        let mut tip = match merged_into(base)?.0 {
            _ if &fork == base => tip.clone(),
            Ok(tree) => {
                repo.commit(&tree, &[tip, base], &format!("Merge the default branch into {STAGING_BRANCH}\n"))?
            }
            Err(paths) => {
                for commit in repo.commits_between(&fork, base)? {
                    if is_in(&commit.id)? {
                        return Ok(Ok(base.clone()));
                    }
                }
                return Ok(Err(format!(
                    "{STAGING_BRANCH} has a person's commit, and conflicts with the default branch in {}. Merge the default branch into it",
                    some_of(paths, 5)
                )));
            }
        };
        for commit in unwanted.into_iter().rev() {
            let (Some(parent), Some(fingerprint)) = (commit.parents.first(), fixes::fingerprint(commit)) else {
                continue;
            };
            let Some(tree) = self.apply(&commit.tree, &repo.tree_of(parent)?, &repo.tree_of(&tip)?)? else {
                return Ok(Err(format!(
                    "the fix {} was turned down, but later commits on {STAGING_BRANCH} build on it. Revert it by hand",
                    commit.id.short()
                )));
            };
            tip = repo.commit(&tree, &[&tip], &fixes::dropping(commit, &fingerprint))?;
        }
        Ok(Ok(tip))
    }

    /// A fix that a person has only rebased is still the same change. Once they amend it, it is theirs.
    pub fn is_declined(&self, commit: &Commit) -> bool {
        let made = || {
            let before = self.repo.tree_of(commit.parents.first()?).ok()?;
            Some(self.repo.change(&before, &self.code(&before, &commit.tree).ok()?).ok()?.fingerprint())
        };
        let claimed = fixes::fingerprint(commit).filter(|fingerprint| self.declined.contains(fingerprint));
        claimed.is_some() && (commit.is_ours || made() == claimed)
    }

    /// `after`, with the ledgers of `before`.
    fn code(&self, before: &TreeId, after: &TreeId) -> Result<TreeId> {
        self.repo.write(after, self.rules.book_paths().into_iter().map(|path| (path, Content::AsIn(before.clone()))))
    }

    /// One of gap-loop's commits on a new parent. Nothing if it conflicts, or is there already: its gap is
    /// then still open or already closed, and either way needs no more from this commit.
    pub fn replay(&self, commit: &Commit, onto: &CommitId) -> Result<Option<CommitId>> {
        let repo = self.repo;
        let [parent] = &commit.parents[..] else { return Ok(None) };
        let current = repo.tree_of(onto)?;
        let tree = self.apply(&repo.tree_of(parent)?, &commit.tree, &current)?.filter(|tree| tree != &current);
        tree.map(|tree| repo.commit(&tree, &[onto], &commit.message)).transpose()
    }

    /// Code is merged as text, and ledgers claim by claim, so that they never conflict.
    fn apply(&self, before: &TreeId, after: &TreeId, onto: &TreeId) -> Result<Option<TreeId>> {
        let repo = self.repo;
        let code = self.code(before, after)?;
        let merged = match repo.merge(before, onto, &code)? {
            Ok(merged) if &code == before || &merged != onto => merged,
            _ => return Ok(None),
        };
        let rules = |tree| Rules::load_with(Files::Tree(repo, tree), &self.rules.prefix, self.rules.config.clone());
        // A ledger that the new config cannot read is left behind. The next preflight opens and closes what it must.
        let (Ok(old), Ok(new), Ok(here)) = (rules(before), rules(after), rules(&merged)) else {
            return Ok(Some(merged));
        };
        Ok(Some(here.amend(Files::Tree(repo, &merged), &here.carry(&old, &new)?)?.onto_tree(repo, &merged)?))
    }
}
