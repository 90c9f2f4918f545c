//! Reads and writes commits.

use std::path::Path;

use anyhow::{Context, Result, bail};
use git2::{Signature, Sort, Time};

use super::{
    Repo,
    objects::{find, tree_id},
    remove,
};
use crate::model::ids::{CommitId, TreeId};

/// GitHub attributes commits with this address to the identity that workflows run as.
const BOT_EMAIL: &str = "41898282+github-actions[bot]@users.noreply.github.com";
const BOT_NAME: &str = "gap-loop";

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    pub message: String,
    /// gap-loop made it, and nobody has amended it since.
    pub is_ours: bool,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The values of a trailer in the message's last paragraph.
    pub fn trailers<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let last = self.message.trim_end().rsplit("\n\n").next().unwrap_or_default();
        last.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }
}

impl Repo {
    pub fn find_commit(&self, id: &CommitId) -> Result<Commit> {
        let library = self.library();
        let commit =
            library.find_commit(id.as_str().parse()?).with_context(|| format!("the repository lacks commit {id}"))?;
        Ok(Commit {
            id: id.clone(),
            tree: tree_id(commit.tree_id()),
            parents: commit.parent_ids().map(|parent| CommitId::new(parent.to_string())).collect(),
            message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
            is_ours: commit.committer().name_bytes() == BOT_NAME.as_bytes()
                && commit.committer().email_bytes() == BOT_EMAIL.as_bytes(),
        })
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(self.find_commit(commit)?.tree)
    }

    /// Makes a commit as gap-loop, on no branch.
    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        self.commit_as(&Signature::now(BOT_NAME, BOT_EMAIL)?, tree, parents, message)
    }

    /// A commit with no parent, which is the same whenever it is made. Some builds put its id in their version.
    pub(super) fn timeless_commit(&self, tree: &TreeId, message: &str) -> Result<CommitId> {
        const START_OF_2020: i64 = 1_577_836_800;
        self.commit_as(&Signature::new(BOT_NAME, BOT_EMAIL, &Time::new(START_OF_2020, 0))?, tree, &[], message)
    }

    fn commit_as(&self, bot: &Signature, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let library = self.library();
        let parents = parents.iter().map(|id| library.find_commit(id.as_str().parse()?));
        let parents: Vec<_> = parents.collect::<Result<_, _>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let id = library.commit(None, bot, bot, message, &find(&library, tree)?, &parents)?;
        Ok(CommitId::new(id.to_string()))
    }

    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Option<CommitId> {
        let found = self.library().merge_base(a.as_str().parse().ok()?, b.as_str().parse().ok()?);
        found.ok().map(|id| CommitId::new(id.to_string()))
    }

    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> bool {
        self.merge_base(ancestor, of).as_ref() == Some(ancestor)
    }

    /// The commits that `tip` has and `base` lacks, parents first.
    pub fn commits_between(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<Commit>> {
        let ids = {
            let library = self.library();
            let mut walk = library.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(tip.as_str().parse()?)?;
            walk.hide(base.as_str().parse()?)?;
            walk.collect::<Result<Vec<_>, _>>()?
        };
        ids.iter().map(|id| self.find_commit(&CommitId::new(id.to_string()))).collect()
    }

    /// Replaces the file whole.
    pub fn bundle(&self, path: &Path, revisions: &[String]) -> Result<()> {
        // A run that was killed may have left git's lock.
        remove(&path.with_added_extension("lock"))?;
        let create = ["bundle", "create", "--quiet", &path.to_string_lossy()].map(String::from);
        self.git(&[&create[..], revisions].concat()).map(drop)
    }

    /// Checks and adds the objects of a bundle that is not trusted, and gives its commits. No reference moves.
    pub fn unbundle(&self, path: &Path, is_expected: impl Fn(&str) -> bool) -> Result<Vec<CommitId>> {
        let path = path.to_string_lossy();
        let heads = self.git(&["bundle", "list-heads", &path])?;
        let (ids, names): (Vec<_>, Vec<_>) =
            heads.lines().map(|line| line.split_once(' ').unwrap_or(("", line))).unzip();
        // A colon would name a reference to move.
        if let Some(name) = names.iter().find(|name| !is_expected(name) || name.contains(':')) {
            bail!("its bundle holds {name}, which is not gap-loop's");
        }
        let fetch = "-c fetch.fsckObjects=true fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules";
        self.git(&fetch.split(' ').chain([&*path]).chain(names).collect::<Vec<_>>())?;
        Ok(ids.into_iter().map(CommitId::new).collect())
    }

    /// The commits up to `tip` that changed a path, newest first.
    pub fn commits_touching(&self, tip: &CommitId, path: &str) -> Result<Vec<CommitId>> {
        let listed = self.git(&["rev-list", "--topo-order", tip.as_str(), "--", &format!(":(literal){path}")])?;
        Ok(listed.lines().map(CommitId::new).collect())
    }
}
