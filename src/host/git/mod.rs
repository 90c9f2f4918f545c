//! The repository. git2 reads and writes objects; the `git` program does checkouts and transport.

mod diff;
mod history;
mod objects;
mod remote;
mod submodules;
mod worktree;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use git2::Repository;

pub use self::{
    history::Commit,
    objects::{Content, TreeFile},
    remote::{Refused, Remote, Update},
    worktree::{Worktree, remove},
};
use super::process;
use crate::model::ids::CommitId;

const GIT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub struct Repo {
    library: Mutex<Repository>,
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Repo {
    /// The repository whose working tree holds `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        let library = match Repository::discover(folder) {
            Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
            found => found.context("could not open the git repository")?,
        };
        let Some(root) = library.workdir() else { return Ok(None) };
        Ok(Some(Self {
            root: root.canonicalize()?,
            git_dir: library.path().canonicalize()?,
            common_dir: library.commondir().canonicalize()?,
            library: Mutex::new(library),
        }))
    }

    /// Makes an empty repository on the branch `main`.
    pub fn init(folder: &Path) -> Result<()> {
        Repository::init_opts(
            folder,
            git2::RepositoryInitOptions::new().initial_head("main")?.external_template(false),
        )?;
        Ok(())
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The `.git` folder that all worktrees of the repository share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Whether git ignores this path in the checkout.
    pub fn ignores(&self, path: &Path) -> bool {
        let below = path.strip_prefix(&self.root).ok().filter(|below| !below.as_os_str().is_empty());
        below.is_some_and(|below| self.library().is_path_ignored(below).unwrap_or(true))
    }

    fn library(&self) -> MutexGuard<'_, Repository> {
        self.library.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A `git` command on this repository that runs no hooks, asks nothing and starts no daemon.
    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.root).arg("--git-dir").arg(&self.git_dir);
        for setting in ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"] {
            command.args(["-c", setting]);
        }
        // Set when gap-loop is itself called from a hook.
        command.env_remove("GIT_INDEX_FILE").env("GIT_WORK_TREE", &self.root);
        command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command
    }

    /// Runs `git` and returns what it printed.
    pub fn git(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        run(self.command(), args, b"")
    }

    /// The commit that a branch, tag or other revision names.
    pub fn resolve(&self, revision: &str) -> Option<CommitId> {
        let library = self.library();
        let commit = library.revparse_single(revision).ok()?.peel_to_commit().ok()?;
        Some(CommitId::new(commit.id().to_string()))
    }

    pub fn branch(&self, name: &str) -> Option<CommitId> {
        self.resolve(&format!("refs/heads/{name}"))
    }

    pub fn has_origin(&self) -> bool {
        self.library().find_remote("origin").is_ok()
    }

    /// Where the branch was on `origin` when it was last fetched.
    pub fn remote_branch(&self, name: &str) -> Option<CommitId> {
        self.resolve(&format!("refs/remotes/origin/{name}"))
    }

    /// The branch that a symbolic reference such as `HEAD` points to, less `prefix`.
    fn pointed_at(&self, reference: &str, prefix: &str) -> Option<String> {
        let library = self.library();
        let reference = library.find_reference(reference).ok()?;
        Some(String::from_utf8_lossy(reference.symbolic_target_bytes()?).strip_prefix(prefix)?.to_owned())
    }

    pub fn current_branch(&self) -> Option<String> {
        self.pointed_at("HEAD", "refs/heads/")
    }

    /// The name of the default branch: the one that `origin` names, else a usual one, else the current.
    pub fn default_branch(&self) -> Option<String> {
        let named = self.pointed_at("refs/remotes/origin/HEAD", "refs/remotes/origin/");
        let names = named.into_iter().chain(["main", "master", "trunk"].map(String::from));
        names.chain(self.current_branch()).find(|name| self.branch(name).or_else(|| self.remote_branch(name)).is_some())
    }

    pub fn set_reference(&self, reference: &str, to: &CommitId) -> Result<()> {
        self.library().reference(reference, to.as_str().parse()?, true, "gap-loop")?;
        Ok(())
    }

    /// Moves a branch that is still at `from`. One that is checked out stays, since moving it would
    /// make that checkout look edited.
    pub fn move_branch(&self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        if from == Some(to) {
            return Ok(());
        }
        self.ensure_not_checked_out(name)?;
        let (reference, from) = (format!("refs/heads/{name}"), from.map_or("", CommitId::as_str));
        self.git(&["update-ref", "-m", "gap-loop", &reference, to.as_str(), from])
            .with_context(|| format!("could not move {name}; if someone else just moved it, run gap-loop again"))?;
        Ok(())
    }

    pub fn ensure_not_checked_out(&self, name: &str) -> Result<()> {
        let worktrees = self.git(&["worktree", "list", "--porcelain"])?;
        let checked_out = worktrees.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(name));
        ensure!(!checked_out, "{name} is checked out, and gap-loop never changes a checkout. Switch to another branch");
        Ok(())
    }
}

/// Runs a command made by [`Repo::command`], and returns what it printed.
fn run(mut command: Command, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<String> {
    command.args(args);
    let output = process::output(command, input, GIT_TIMEOUT).context("could not run git")?;
    if !output.status.success() {
        let verb = args.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
        bail!("git {verb} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}
