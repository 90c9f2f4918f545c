//! Checks an outbox's commits again. The job that made them ran the repository's code and agents.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use crate::{
    gate::strict::escaping_links,
    github::types::Pull,
    host::{
        git::{Commit, Content, Repo},
        secrets,
    },
    model::{
        approval::{Approvals, Edit, digest_of},
        change::{Change, FileChange},
        ids::{CommitId, Digest, TreeId},
        text::some_of,
    },
    store::{STAGING_BRANCH, STATE_BRANCH, rules::Rules, state::State},
};

const MOST_COMMITS: usize = 5_000;

/// A move of the staging branch, and all that it is checked against. Only `to` comes from the outbox.
pub struct Staging<'a> {
    pub repo: &'a Repo,
    pub base: &'a CommitId,
    pub from: Option<&'a CommitId>,
    pub to: &'a CommitId,
    /// The default branch's.
    pub rules: &'a Rules,
    pub approvals: &'a Approvals,
    pub pulls: &'a [Pull],
}

impl Staging<'_> {
    pub fn verify(&self) -> Result<()> {
        let Self { repo, base, to, .. } = *self;
        let Some(fork) = repo.merge_base(base, to) else {
            bail!("{STAGING_BRANCH} shares no history with the default branch")
        };
        self.keeps_peoples_commits()?;
        let published = self.published()?;
        let known: Vec<_> =
            self.from.into_iter().chain([base, &fork]).map(|commit| repo.tree_of(commit)).collect::<Result<_>>()?;
        // A secret that a later commit removes would still be in the history.
        self.new_commits()?.iter().try_for_each(|commit| no_secret(repo, commit, &known))?;
        let tree = repo.tree_of(to)?;
        let mut change = repo.change(&repo.tree_of(&fork)?, &tree)?;
        for old in &published {
            let differing: HashSet<_> = repo.changed_paths(old, &tree)?.into_iter().collect();
            change.files.retain(|file| differing.contains(&file.path));
        }
        if let Some(link) = escaping_links(&change).iter().find(|link| !self.approvals.pending(&link.edits).is_empty())
        {
            bail!("{}", link.message);
        }
        self.guarded_paths_are_approved(&change)
    }

    fn new_commits(&self) -> Result<Vec<Commit>> {
        let mut commits = self.repo.commits_between(self.base, self.to)?;
        ensure!(commits.len() <= MOST_COMMITS, "{STAGING_BRANCH} has more than {MOST_COMMITS} commits");
        commits.retain(|commit| self.from.is_none_or(|from| !self.repo.is_ancestor(&commit.id, from)));
        Ok(commits)
    }

    /// The branch that `origin` has, as it would be on today's base. What is in these is no news.
    fn published(&self) -> Result<Vec<TreeId>> {
        let (repo, Some(from)) = (self.repo, self.from) else { return Ok(Vec::new()) };
        let Some(base) = repo.merge_base(self.base, self.to) else { return Ok(Vec::new()) };
        let Some(fork) = repo.merge_base(&base, from) else { return Ok(Vec::new()) };
        let (fork, base, from) = (repo.tree_of(&fork)?, repo.tree_of(&base)?, repo.tree_of(from)?);
        // Where the base has moved on, the branch's old copy of a file would be a way to undo that.
        let moved: HashSet<_> = repo.changed_paths(&fork, &base)?.into_iter().collect();
        let own = repo.changed_paths(&fork, &from)?.into_iter().filter(|path| !moved.contains(path));
        let carried = repo.write(&base, own.map(|path| (path, Content::AsIn(from.clone()))))?;
        Ok([carried].into_iter().chain(repo.merge(&fork, &base, &from)?).collect())
    }

    fn guarded_paths_are_approved(&self, change: &Change) -> Result<()> {
        let books = self.rules.book_paths();
        let is_guarded = |path: &String| {
            self.rules.is_hard_path(path) || (self.rules.inside(path).is_some() && !books.contains(path))
        };
        // An auditor's reproducer is one more probe and runs alone, so a new one loosens nothing.
        let is_reproducer = |file: &FileChange| file.before.is_none() && self.rules.is_reproducer(&file.path);
        let guarded = change.files.iter().filter(|file| is_guarded(&file.path) && !is_reproducer(file));
        let edits: Vec<_> = guarded.map(|file| file.edit()).collect();
        let pending = self.approvals.pending(&edits);
        let subjects = some_of(pending.iter().map(|edit| &edit.subject), 5);
        ensure!(pending.is_empty(), "it changes {subjects}, which nobody with write access has approved on GitHub");
        Ok(())
    }

    fn keeps_peoples_commits(&self) -> Result<()> {
        let (repo, Some(from)) = (self.repo, self.from) else { return Ok(()) };
        let tree = repo.tree_of(self.to)?;
        // git marks with `-` each commit that was replayed as it was.
        let replayed = repo.git(&["cherry", self.to.as_str(), from.as_str()])?;
        for commit in repo.commits_between(self.to, from)?.iter().filter(|commit| !commit.is_ours) {
            // A pull request that a person merged or closed keeps its commits.
            let is_settled = |pull: &Pull| !pull.issue.is_open() && repo.is_ancestor(&commit.id, &pull.head.sha);
            let is_contained = || -> Result<bool> {
                let Some(parent) = commit.parents.first() else { return Ok(false) };
                Ok(repo.merge(&repo.tree_of(parent)?, &tree, &commit.tree)?.as_ref() == Ok(&tree))
            };
            let kept = replayed.contains(&format!("- {}", commit.id))
                || repo.is_ancestor(&commit.id, self.base)
                || self.pulls.iter().any(is_settled)
                || is_contained()?;
            ensure!(kept, "it would drop a person's commit {} from {STAGING_BRANCH}", commit.id.short());
        }
        Ok(())
    }
}

/// The diff that approving `digest` would let through, made from the state's own copy of the files. A
/// report could show one diff and ask for another's digest.
pub fn held_diff(repo: &Repo, state: &CommitId, digest: &Digest) -> Option<String> {
    let edits = State::memory_at(repo, state).ok()?.held.get(digest)?.held.edits();
    let side = |side: &str| {
        let files = repo.subtree(&repo.tree_of(state).ok()?, &format!("held/{digest}/{side}")).ok()?;
        files.or_else(|| repo.empty_tree().ok())
    };
    let (before, after) = (side("before")?, side("after")?);
    let shown = repo.change(&before, &after).ok()?.edits();
    let is_shown = |edit: &Edit| !edit.subject.starts_with("file ") || shown.contains(edit);
    let patch =
        repo.patch(&before, &after).ok().filter(|_| digest_of(&edits) == *digest && edits.iter().all(is_shown))?;
    Some(secrets::redact(&patch).into_owned())
}

/// `published` are the other branches' commits on `origin`, the base first.
pub fn state(repo: &Repo, from: Option<&CommitId>, to: &CommitId, published: &[&CommitId]) -> Result<()> {
    ensure!(from.is_none_or(|from| repo.is_ancestor(from, to)), "it would rewrite the history of {STATE_BRANCH}");
    // A push with a personal token would run the workflows on the branch.
    ensure!(repo.id_at(&repo.tree_of(to)?, ".github")?.is_none(), "it puts .github on {STATE_BRANCH}");
    let commits = repo.commits_between(from.unwrap_or(published[0]), to)?;
    ensure!(commits.len() <= MOST_COMMITS, "it adds more than {MOST_COMMITS} commits to {STATE_BRANCH}");
    let known: Vec<_> = published.iter().map(|commit| repo.tree_of(commit)).collect::<Result<_>>()?;
    commits.iter().try_for_each(|commit| no_secret(repo, commit, &known))
}

/// A line that the same file has in one of the `known` trees is no leak.
fn no_secret(repo: &Repo, commit: &Commit, known: &[TreeId]) -> Result<()> {
    if let Some(kind) = secrets::find(&commit.message) {
        bail!("the message of commit {} holds {kind}", commit.id.short());
    }
    // A commit with no parent keeps a tree on which a claim was RED, which is much like the base.
    let before = commit.parents.first().map_or(Ok(known[0].clone()), |parent| repo.tree_of(parent))?;
    let change = repo.change(&before, &commit.tree)?;
    let find = |file: &FileChange, old: &HashSet<String>| {
        let added = file.added.iter().map(|line| line.text.trim()).filter(|line| !old.contains(*line));
        secrets::find(&added.collect::<Vec<_>>().join("\n"))
    };
    for file in change.files.iter().filter(|file| find(file, &HashSet::new()).is_some()) {
        let moved = change.files.iter().flat_map(|file| &file.removed);
        let mut old: HashSet<_> = moved.map(|line| line.text.trim().to_owned()).collect();
        // The state keeps a held file whole, as `held/DIGEST/SIDE/PATH`.
        let held = file.path.strip_prefix("held/").and_then(|rest| rest.splitn(3, '/').nth(2));
        for tree in known {
            let content = repo.read(tree, held.unwrap_or(&file.path))?.unwrap_or_default();
            old.extend(String::from_utf8_lossy(&content).lines().map(|line| line.trim().to_owned()));
        }
        if let Some(kind) = find(file, &old) {
            bail!("commit {} adds {kind} to {}", commit.id.short(), file.path);
        }
    }
    Ok(())
}
