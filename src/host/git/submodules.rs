//! Repositories inside a tree's folder: the user's submodules, and those that a job leaves there.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use anyhow::{Context, Result};

use super::{Repo, Worktree, remove};
use crate::model::ids::{CommitId, Digest, TreeId};

const GITLINK: u32 = 0o160_000;

impl Worktree {
    /// Git looks into each repository that the index names, and runs that repository's own filters. Ours
    /// is outside the sandbox, so it must find none there that a job has made.
    pub(super) fn disarm_nested_repositories(&self) -> Result<()> {
        let bytes = fs::read(self.index()).unwrap_or_default();
        // Reading the entries is slow, and an index seldom has this mode anywhere in it.
        if memchr::memmem::find(&bytes, &GITLINK.to_be_bytes()).is_none() {
            return Ok(());
        }
        for entry in git2::Index::open(&self.index())?.iter().filter(|entry| entry.mode == GITLINK) {
            let folder = self.folder.join(OsStr::from_bytes(&entry.path));
            // Git does not follow a link there, and we must not remove what one leads to.
            if folder.canonicalize().is_ok_and(|real| real == folder) {
                remove(&folder.join(".git"))?;
            }
        }
        Ok(())
    }

    /// One that the user has not initialised stays empty, as it is for them. None gets a `.git`, so
    /// nothing that is done inside one can become part of a change.
    pub(super) fn fill_submodules(&self, repo: &Repo, tree: &TreeId) -> Result<()> {
        if repo.id_at(tree, ".gitmodules")?.is_none() {
            return Ok(());
        }
        for file in repo.files(tree)?.into_iter().filter(|file| file.is_submodule) {
            let (theirs, folder) = (repo.root().join(&file.path), self.folder.join(&file.path));
            let Some(module) = theirs.join(".git").exists().then(|| Repo::discover(&theirs)).transpose()?.flatten()
            else {
                remove(&folder).and_then(|()| fs::create_dir_all(&folder))?;
                continue;
            };
            let tree = module
                .tree_of(&CommitId::new(&file.id))
                .with_context(|| format!("run `git fetch` in the submodule {}", file.path))?;
            let private = self.private.join("modules").join(Digest::of([&file.path]).as_str());
            if folder.is_symlink() {
                remove(&folder)?;
            }
            [&folder, &private].into_iter().try_for_each(fs::create_dir_all)?;
            remove(&private.join("index.lock"))?;
            Self { folder, private }.fill(&module, &tree, &[])?;
        }
        Ok(())
    }
}
