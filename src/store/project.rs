//! The repository that gap-loop works on, and where in it `.gap-loop` is.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use super::{overrides::Overrides, problem::Problem, rules::Rules, source::Files};
use crate::{
    host::git::{Repo, remove},
    model::ids::{CommitId, TreeId},
};

pub const HOME: &str = ".gap-loop";

pub struct Project {
    pub repo: Repo,
    /// The folder that holds `.gap-loop`, from the repository's root. Empty for the root itself.
    pub prefix: String,
    /// Where cycles leave their outbox, if not in the usual place.
    pub outbox: Option<PathBuf>,
    /// Whether verdicts are kept and reused.
    pub caches: bool,
    /// Laid over the config of every tree.
    pub overrides: Overrides,
}

impl Project {
    /// Looks for `.gap-loop` from `folder` upwards. Without one, the project is the whole repository.
    pub fn find(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().map_err(|error| Problem::new(format!("{}: {error}", folder.display())))?;
        let repo = Repo::discover(&folder)?.ok_or_else(|| {
            Problem::new(format!("{} is not in a git repository", folder.display())).help("run gap-loop in a checkout")
        })?;
        let inside = folder.strip_prefix(repo.root()).unwrap_or(Path::new(""));
        let found = inside.ancestors().find(|folder| repo.root().join(folder).join(HOME).is_dir());
        let prefix = found.map(|folder| folder.to_string_lossy().into_owned()).unwrap_or_default();
        Ok(Self { repo, prefix, outbox: None, caches: true, overrides: Overrides::default() })
    }

    pub fn disk(&self) -> Files<'_> {
        Files::Disk(self.repo.root())
    }

    /// The config and ledgers in the working tree.
    pub fn rules(&self) -> Result<Rules> {
        Rules::load(self.disk(), &self.prefix)?.ok_or_else(|| {
            Problem::new(format!("there is no {HOME}/config.yaml here")).help("run `gap-loop init` to write one").into()
        })
    }

    /// The config and ledgers in a tree, if it has a config.
    pub fn rules_at(&self, tree: &TreeId) -> Result<Option<Rules>> {
        let mut rules = Rules::load(Files::Tree(&self.repo, tree), &self.prefix)?;
        rules.iter_mut().for_each(|rules| self.overrides.apply(&mut rules.config));
        Ok(rules)
    }

    /// The working tree as it is now, and its rules.
    pub fn snapshot(&self) -> Result<(TreeId, Rules)> {
        let tree = self.repo.snapshot()?;
        let Some(rules) = self.rules_at(&tree)? else {
            self.rules()?;
            let problem = Problem::new(format!("git ignores {HOME}/config.yaml, or it is a link"));
            return Err(problem
                .help("gap-loop measures what can be committed: make it an ordinary, tracked file")
                .into());
        };
        Ok((tree, rules))
    }

    pub fn resolve(&self, revision: &str) -> Result<CommitId> {
        let found = self.repo.resolve(revision).or_else(|| self.repo.remote_branch(revision));
        Ok(found.ok_or_else(|| {
            Problem::new(format!("`{revision}` names no commit here")).help("check the name, or fetch it first")
        })?)
    }

    /// The name and tip of the default branch, or of the one that stands in for it.
    pub fn base_branch(&self, named: Option<&str>) -> Result<(String, CommitId)> {
        let name = named.map(str::to_owned).or_else(|| self.repo.default_branch());
        let name = name.filter(|name| !name.starts_with("gap-loop/")).ok_or_else(|| {
            Problem::new("there is no default branch to work from").help("commit to one, or name it with --base")
        })?;
        let tip = self.resolve(&name)?;
        Ok((
            name.strip_prefix("refs/remotes/").unwrap_or(&name).strip_prefix("origin/").unwrap_or(&name).to_owned(),
            tip,
        ))
    }

    /// For gap-loop's own files. It is inside `.git`, so it is never committed and the sandbox hides it.
    pub fn private_dir(&self) -> Result<PathBuf> {
        let folder = self.repo.common_dir().join("gap-loop");
        fs::create_dir_all(&folder).with_context(|| format!("could not create {}", folder.display()))?;
        Ok(folder)
    }

    /// For verdicts and times. No change under judgement can put a file there.
    pub fn cache_dir(&self) -> PathBuf {
        self.repo.common_dir().join("gap-loop/cache")
    }

    pub fn outbox(&self) -> Result<PathBuf> {
        self.outbox.clone().map_or_else(|| Ok(self.private_dir()?.join("outbox")), Ok)
    }

    /// The right to write gap-loop's branches. The kernel takes it back when its holder dies.
    pub fn lock(&self) -> Result<File> {
        let lock = File::create(self.private_dir()?.join("lock"))?;
        // A program that a killed run was just starting holds the lock for a moment longer.
        let patience = Instant::now() + Duration::from_secs(1);
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < patience {
            thread::sleep(Duration::from_millis(10));
        }
        match lock.try_lock() {
            Ok(()) => {
                // Git's own locks are files, which a run that was killed may have left.
                let left = |branch| self.repo.common_dir().join(format!("refs/heads/{branch}.lock"));
                [super::STAGING_BRANCH, super::STATE_BRANCH].map(left).iter().try_for_each(|file| remove(file))?;
                Ok(lock)
            }
            Err(TryLockError::WouldBlock) => {
                bail!("another gap-loop is working on this repository; wait for it to end")
            }
            Err(TryLockError::Error(error)) => Err(error).context("could not lock the repository"),
        }
    }
}
