//! A folder of gap-loop's own, outside the checkout, in which trees are measured or edited.
//!
//! It outlives the run, so that `setup` results and build caches are there next time.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs::{self, File},
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::builds::{beside, build_caches, drop_products, products};
use crate::{
    host::{
        git::{TreeFile, Worktree, remove},
        process::{self, Finished, Job},
        sandbox::{Policy, Role, Sandbox},
        watch::Watch,
    },
    model::{
        ids::{Digest, TreeId},
        matrix::Run,
    },
    render::progress::Progress,
    store::{amend::replace, project::Project, rules::Rules},
};

/// How the cause starts for each check that `setup` kept from running.
pub const SETUP_FAILED: &str = "`setup` failed";
/// Marks a site in which code has run that is trusted less than the site's name says.
const GIVEN_UP: &str = "given-up";
const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub struct Site<'p> {
    project: &'p Project,
    role: Role,
    worktree: Worktree,
    /// The folder that holds the sites of all repositories.
    yard: PathBuf,
    _lock: File,
}

/// What `setup` last did here. It runs again only when something that it read has changed.
#[derive(Default, Serialize, Deserialize)]
struct Prepared {
    /// Over the command and the names of all files.
    key: Option<Digest>,
    read: BTreeMap<String, String>,
    made: Vec<String>,
    /// The build caches in which it left programs.
    built: Vec<String>,
    seal: u64,
}

impl Prepared {
    fn key(files: &[TreeFile], rules: &Rules) -> Option<Digest> {
        let books = rules.book_paths();
        let names = files.iter().map(|file| &file.path).filter(|path| !books.contains(path));
        Some(Digest::of([rules.config.setup.as_ref()?].into_iter().chain(names)))
    }

    /// Whether `setup` would see in this tree just what it saw then.
    fn serves(&self, files: &[TreeFile], rules: &Rules) -> bool {
        self.key.is_some()
            && self.key == Self::key(files, rules)
            && files.iter().all(|file| self.read.get(&file.path).is_none_or(|id| id == &file.id))
    }
}

impl<'p> Site<'p> {
    /// Sites of different names share nothing, so a pull request cannot write what the loop trusts.
    pub fn open(project: &'p Project, name: &str, role: Role) -> Result<Self> {
        let repo = &project.repo;
        let caches = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let candidates = caches.or_else(dirs::cache_dir).into_iter().chain([std::env::temp_dir()]);
        let usable = |yard: PathBuf| fs::create_dir_all(&yard).and_then(|()| yard.canonicalize()).ok();
        let yard =
            candidates.filter_map(|folder| usable(folder.join("gap-loop"))).find(|yard| !yard.starts_with(repo.root()));
        let yard =
            yard.context("there is no folder for gap-loop's trees; set XDG_CACHE_HOME to one outside the checkout")?;
        let home =
            yard.join(&Digest::of([repo.root().as_os_str().as_bytes(), project.prefix.as_bytes()]).as_str()[..12]);
        if fs::create_dir(&home).is_ok() {
            symlink(repo.root(), home.join("checkout"))?;
            forget_deleted_checkouts(&yard);
        }
        for number in 1.. {
            let private = home.join(format!("{name}-{number}"));
            // Some tools take the project's name from its folder.
            let folder = private.join("tree").join(repo.root().file_name().unwrap_or("project".as_ref()));
            for needed in [&folder, &private.join("scratch"), &private.join("objects")] {
                fs::create_dir_all(needed).with_context(|| format!("could not create {}", needed.display()))?;
            }
            let lock = File::create(private.join("lock"))?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => continue,
                locked => locked.with_context(|| format!("could not lock {}", private.display()))?,
            }
            // Left by a run that was killed. The lock shows that no git is using it.
            remove(&private.join("index.lock"))?;
            let site = Self { project, role, worktree: Worktree { folder, private }, yard, _lock: lock };
            if site.private(GIVEN_UP).exists() {
                site.wipe()?;
                remove(&site.private(GIVEN_UP))?;
            }
            return Ok(site);
        }
        unreachable!("some number is free")
    }

    pub fn root(&self) -> &Path {
        &self.worktree.folder
    }

    /// Where the project's own code is: in the checkout, and in the sites.
    pub(super) fn code_folders(&self) -> [PathBuf; 2] {
        [self.project.repo.root().to_owned(), self.yard.clone()]
    }

    /// A new folder that jobs here may write, outside the tree.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(self.worktree.private.join("scratch"))?)
    }

    /// For the files of the one agent that sits here now.
    pub fn desk(&self) -> PathBuf {
        self.worktree.private.join("desk")
    }

    /// A path of this site's own, outside its tree.
    pub(super) fn private(&self, name: &str) -> PathBuf {
        self.worktree.private.join(name)
    }

    /// Where agent programs are installed. No probe or agent can write there.
    pub fn tools(&self) -> PathBuf {
        self.yard.join("tools")
    }

    pub fn sandbox(&self, rules: &Rules, extra_env: &[String]) -> Result<Sandbox> {
        Sandbox::new(self.policy(rules, extra_env))
    }

    pub fn policy(&self, rules: &Rules, extra_env: &[String]) -> Policy {
        let (repo, settings) = (&self.project.repo, &rules.config.sandbox);
        let granted = settings.write.iter().map(|path| match (path.strip_prefix("~/"), dirs::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.root().join(path),
        });
        Policy {
            role: self.role,
            confine: settings.files,
            writable: granted.chain([self.root().to_owned()]).collect(),
            readable: vec![self.worktree.objects()],
            hidden: [repo.common_dir(), &self.yard]
                .into_iter()
                .map(Path::to_owned)
                .chain(self.project.outbox.clone())
                .collect(),
            read_only: vec![repo.root().to_owned()],
            scratch: self.worktree.private.join("scratch"),
            pass_env: [&settings.env, extra_env].concat(),
        }
    }

    /// Runs a command line in a folder of the tree.
    pub fn shell(
        &self,
        line: &str,
        folder: &str,
        env: Vec<(String, OsString)>,
        timeout: Duration,
        sandbox: &Sandbox,
    ) -> Result<Finished> {
        let cwd = self.root().join(folder);
        process::run(Job { argv: process::shell(line), cwd: &cwd, env, stdin: None, stdout: None, timeout, sandbox })
    }

    /// Makes the folder hold exactly this tree, set up for someone to work in.
    pub fn prepare(&self, tree: &TreeId, rules: &Rules, progress: &Progress) -> Result<()> {
        let ended = self.set_up(tree, &self.project.repo.files(tree)?, rules, progress)?;
        ended.map_err(|run| anyhow::anyhow!("could not prepare a tree to work in: {}", run.detail()))
    }

    pub(super) fn set_up(
        &self,
        tree: &TreeId,
        files: &[TreeFile],
        rules: &Rules,
        progress: &Progress,
    ) -> Result<Result<(), Run>> {
        let repo = &self.project.repo;
        let mut keep = build_caches(files);
        let unbuild = |spared: &[String]| {
            let caches = build_caches(files).into_iter().filter(|path| !spared.contains(path));
            caches.map(|path| self.root().join(path)).try_for_each(|cache| drop_products(&cache))
        };
        let Some(setup) = &rules.config.setup else {
            let borrowed = self.borrowed(files, rules);
            keep.extend(borrowed.iter().cloned());
            remove(&self.record())?;
            unbuild(&[])?;
            self.worktree.check_out(repo, tree, &keep)?;
            borrowed.iter().try_for_each(|path| lend(&repo.root().join(path), &self.root().join(path)))?;
            return Ok(Ok(()));
        };
        let last = self.last_setup();
        if last.serves(files, rules) && last.seal == super::seal::of(self.root(), &last.made) {
            // What `setup` built itself is as new as all else that it made.
            unbuild(&last.built)?;
            keep.extend(last.made);
            self.worktree.check_out(repo, tree, &keep)?;
            return Ok(Ok(()));
        }

        remove(&self.record())?;
        unbuild(&[])?;
        // What was borrowed before there was a `setup` is a link into the user's checkout.
        keep.retain(|path| !self.root().join(path).is_symlink());
        self.worktree.check_out(repo, tree, &keep)?;
        let sandbox = self.sandbox(rules, &[])?;
        let watch = Watch::new(self.root(), folders_of(files));
        let run = || self.shell(setup, &rules.prefix, Vec::new(), SETUP_TIMEOUT, &sandbox);
        let finished = progress.batch("setting up", 1).during(setup, run)?;
        if !finished.exit.success() {
            return Ok(Err(Run::broken(format!("{SETUP_FAILED} with {}", finished.exit), finished.output)));
        }
        let opened = watch.and_then(|watch| watch.opened());
        // No watch sees what is read through a link, or in a submodule.
        let was_read = |file: &&TreeFile| {
            file.is_link() || file.is_submodule || opened.as_ref().is_none_or(|opened| opened.contains(&file.path))
        };
        let read = files.iter().filter(was_read).map(|file| (file.path.clone(), file.id.clone())).collect();
        let mut made = self.worktree.untracked(repo)?;
        made.retain(|path| !path.ends_with("__pycache__"));
        keep.extend(made.iter().cloned());
        self.worktree.check_out(repo, tree, &keep)?;
        let seal = super::seal::of(self.root(), &made);
        let mut built = build_caches(files);
        built.retain(|path| !products(&self.root().join(path)).is_empty());
        replace(
            &self.record(),
            &serde_json::to_vec(&Prepared { key: Prepared::key(files, rules), read, made, built, seal })?,
        )?;
        Ok(Ok(()))
    }

    /// Whether this is the tree that was last set up here. A job may have altered the folder since.
    pub(super) fn was_set_up(&self, tree: &TreeId, files: &[TreeFile], rules: &Rules) -> bool {
        self.last_setup().serves(files, rules) && self.worktree.last_held(&self.project.repo).as_ref() == Some(tree)
    }

    /// Forgets all that earlier trees left here, build caches included.
    pub fn wipe(&self) -> Result<()> {
        remove(&self.record())?;
        for folder in [self.root(), &self.private("scratch"), &self.private("views")] {
            remove(folder)
                .and_then(|()| fs::create_dir(folder))
                .with_context(|| format!("could not empty {}", folder.display()))?;
        }
        Ok(())
    }

    /// Lets code that is trusted less run here. Whoever next opens the site finds it empty.
    pub(super) fn give_up(&self) -> Result<()> {
        Ok(fs::write(self.private(GIVEN_UP), "")?)
    }

    /// The tree that the folder holds now.
    pub fn snapshot(&self) -> Result<TreeId> {
        self.worktree.snapshot(&self.project.repo)
    }

    pub fn is_edited(&self) -> Result<bool> {
        self.worktree.is_edited(&self.project.repo)
    }

    /// Writes some of a tree's files into an empty folder. If `is_converted`, the site must hold that tree.
    pub(super) fn export(&self, files: &[&TreeFile], root: &Path, is_converted: bool) -> Result<()> {
        let repo = &self.project.repo;
        if is_converted { self.worktree.export(repo, files, root) } else { repo.export(files, root) }
    }

    /// Each folder of installed packages: its path in the tree, and where it really is. With a `setup`,
    /// the site must hold the tree.
    pub(super) fn packages(&self, files: &[TreeFile], rules: &Rules) -> Vec<(String, PathBuf)> {
        let holds_packages = |path: &String| {
            let folder = self.root().join(path);
            let is_named = folder.ends_with("node_modules") || folder.ends_with("vendor");
            // A link that `setup` made could lead to what the sandbox hides.
            (is_named || folder.join("pyvenv.cfg").exists()) && folder.canonicalize().is_ok_and(|real| real == folder)
        };
        let (paths, root) = match rules.config.setup {
            Some(_) => (self.last_setup().made.into_iter().filter(holds_packages).collect(), self.root()),
            None => (self.borrowed(files, rules), self.project.repo.root()),
        };
        paths.into_iter().map(|path| (path.clone(), root.join(path))).collect()
    }

    /// All that `setup` made, apart from build caches. The site must hold the tree.
    pub(super) fn made(&self, files: &[TreeFile]) -> Vec<String> {
        let (mut made, caches) = (self.last_setup().made, build_caches(files));
        made.retain(|path| !caches.contains(path));
        made
    }

    fn last_setup(&self) -> Prepared {
        fs::read(self.record()).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    fn record(&self) -> PathBuf {
        self.worktree.private.join("setup.json")
    }

    /// With no `setup`, a tree uses the packages that are installed in the user's checkout.
    fn borrowed(&self, files: &[TreeFile], rules: &Rules) -> Vec<String> {
        let mut paths = beside(files, &[("package.json", "node_modules"), ("composer.json", "vendor")]);
        paths.extend([".venv", "venv"].map(|name| Path::new(&rules.prefix).join(name).to_string_lossy().into_owned()));
        let is_tracked = |path: &String| super::scope::at_or_below(files, path).next().is_some();
        paths.retain(|path| self.project.repo.root().join(path).is_dir() && !is_tracked(path));
        paths
    }
}

pub fn folders_of(files: &[TreeFile]) -> BTreeSet<PathBuf> {
    let folders: BTreeSet<_> =
        files.iter().map(|file| file.path.rsplit_once('/').map_or("", |(folder, _)| folder)).collect();
    folders.into_iter().map(PathBuf::from).collect()
}

/// Links to the user's packages. `node_modules` is linked entry by entry, since tools keep caches in it.
pub(super) fn lend(theirs: &Path, ours: &Path) -> std::io::Result<()> {
    remove(ours)?;
    if !theirs.ends_with("node_modules") {
        return symlink(theirs, ours);
    }
    fs::create_dir(ours)?;
    for entry in fs::read_dir(theirs)? {
        let name = entry?.file_name();
        if name == ".bin" || !name.as_bytes().starts_with(b".") {
            symlink(theirs.join(&name), ours.join(&name))?;
        }
    }
    Ok(())
}

fn forget_deleted_checkouts(yard: &Path) {
    for home in fs::read_dir(yard).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let link = home.join("checkout");
        if link.is_symlink() && matches!(link.try_exists(), Ok(false)) {
            // Only disk space is at stake.
            let _ = remove(&home);
        }
    }
}
