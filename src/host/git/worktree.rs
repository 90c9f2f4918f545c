//! Moves trees between the repository and folders.
//!
//! gap-loop keeps the index of each folder outside it and never trusts the folder's own `.git`, so
//! nothing that runs there can hide an edit or plant a hook.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{OpenOptionsExt, symlink},
    },
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, ensure};

use super::{Repo, TreeFile, run};
use crate::model::ids::{CommitId, TreeId};

/// What tools leave behind wherever they run. Never part of a change, whatever `.gitignore` says.
const LITTER: &str =
    "__pycache__/\n.pytest_cache/\n.ruff_cache/\n.mypy_cache/\n.hypothesis/\n.coverage\nnode_modules/\n.DS_Store\n";

/// A folder that holds one tree at a time.
pub struct Worktree {
    pub folder: PathBuf,
    /// Where its index and objects are kept.
    pub private: PathBuf,
}

impl Repo {
    /// The user's working tree as it is now, untracked files included. Their index is left alone.
    pub fn snapshot(&self) -> Result<TreeId> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        if let Ok(theirs) = fs::metadata(self.git_dir.join("index")) {
            fs::copy(self.git_dir.join("index"), &index)?;
            // Git reads again any file that is as new as the index, so the copy must be no newer.
            fs::File::options().write(true).open(&index)?.set_modified(theirs.modified()?)?;
        }
        let git = |args: &[&str]| {
            let mut command = self.command();
            command.env("GIT_INDEX_FILE", &index).args(["-c", "core.safecrlf=false"]);
            run(command, args, b"")
        };
        git(&["add", "--all", "--sparse"]).context("could not read the working tree")?;
        Ok(TreeId::new(git(&["write-tree"])?))
    }

    /// Writes files, in order of path, into an empty folder, exactly as git stores them.
    pub fn export(&self, files: &[&TreeFile], root: &Path) -> Result<()> {
        let mut made = vec![""];
        for file in files {
            let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git");
            ensure!(file.path.split('/').all(is_plain), "the tree holds the path {}, which git refuses", file.path);
            // Each folder and file is made anew, so none can be a link that an earlier entry made.
            made.retain(|folder| file.path.starts_with(folder));
            for (end, _) in file.path.match_indices('/').skip(made.len() - 1) {
                fs::create_dir(root.join(&file.path[..end]))?;
                made.push(&file.path[..=end]);
            }
            let (path, content) = (root.join(&file.path), self.content(file)?);
            match file.mode {
                _ if file.is_link() => symlink(OsStr::from_bytes(&content), path)?,
                mode => {
                    let mode = if mode & 0o100 == 0 { 0o666 } else { 0o777 };
                    fs::File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(&content)?;
                }
            }
        }
        Ok(())
    }

    /// Whether any of these files is no longer in the folder as git stores it.
    pub fn differs<'f>(&self, files: impl Iterator<Item = &'f TreeFile>, root: &Path) -> Result<bool> {
        for file in files.filter(|file| !file.is_link() && !file.is_submodule) {
            let (path, content) = (root.join(&file.path), self.content(file)?);
            let is_alike =
                path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == content.len() as u64);
            if !is_alike || fs::read(path).ok() != Some(content) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Worktree {
    fn git(&self, repo: &Repo, args: &[&str]) -> Result<String> {
        self.git_with(repo, args, b"")
    }

    fn git_with(&self, repo: &Repo, args: &[&str], input: &[u8]) -> Result<String> {
        self.disarm_nested_repositories()?;
        let mut command = repo.command();
        command.current_dir(&self.folder).env("GIT_WORK_TREE", &self.folder).env("GIT_INDEX_FILE", self.index());
        let excludes = format!("core.excludesFile={}", self.private.join("exclude").display());
        // The user's settings describe their own checkout, and some would hide edits in this one.
        let settings = [
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "core.untrackedCache=false",
            "core.ignoreStat=false",
            "core.autocrlf=false",
            "core.safecrlf=false",
            "core.fileMode=true",
            "core.symlinks=true",
            "core.trustctime=true",
            "core.checkStat=default",
            "submodule.recurse=false",
            &excludes,
        ];
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        run(command, args, input)
    }

    pub(super) fn index(&self) -> PathBuf {
        self.private.join("index")
    }

    /// The objects behind the folder's own `.git`. Whatever runs in the folder may read them.
    pub fn objects(&self) -> PathBuf {
        self.private.join("objects")
    }

    /// Makes the folder hold exactly `tree`, and those untracked paths that are in `keep`.
    pub fn check_out(&self, repo: &Repo, tree: &TreeId, keep: &[String]) -> Result<()> {
        let mut filled = Ok(());
        let packed = thread::scope(|scope| {
            scope.spawn(|| filled = self.fill(repo, tree, keep));
            self.pack(repo, tree)
        });
        self.make_own_git(&filled.and(packed)?)
    }

    pub(super) fn fill(&self, repo: &Repo, tree: &TreeId, keep: &[String]) -> Result<()> {
        let keep: Vec<_> = keep.iter().map(|path| anchored(path)).collect();
        fs::write(self.private.join("exclude"), format!("{LITTER}{}\n", keep.join("\n")))?;
        remove(&self.folder.join(".git"))?;
        self.git(repo, &["read-tree", "--reset", "-u", tree.as_str()])?;
        let mut clean = vec!["clean", "-ffdxq"];
        clean.extend(keep.iter().flat_map(|pattern| ["-e", pattern]));
        self.git(repo, &clean)?;
        self.fill_submodules(repo, tree)
    }

    /// Writes some of the tree's files into another folder too, through git's filters.
    pub fn export(&self, repo: &Repo, files: &[&TreeFile], root: &Path) -> Result<()> {
        let paths: String = files.iter().flat_map(|file| [&file.path, "\0"]).collect();
        let prefix = format!("--prefix={}/", root.display());
        self.git_with(repo, &["checkout-index", &prefix, "-z", "--stdin"], paths.as_bytes()).map(drop)
    }

    /// What the folder holds now.
    pub fn snapshot(&self, repo: &Repo) -> Result<TreeId> {
        self.git(repo, &["add", "--all"])?;
        Ok(TreeId::new(self.git(repo, &["write-tree"])?))
    }

    /// Paths that are not part of the tree, ignored ones included. A folder stands for all that is in it.
    pub fn untracked(&self, repo: &Repo) -> Result<Vec<String>> {
        let listed = self.git(repo, &["ls-files", "-z", "--others", "--directory"])?;
        Ok(listed.split_terminator('\0').map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    /// Whether a tracked file was edited since the checkout.
    pub fn is_edited(&self, repo: &Repo) -> Result<bool> {
        Ok(!self.git(repo, &["ls-files", "--modified"])?.is_empty())
    }

    /// The commit of the tree that was last checked out.
    fn packed(&self, repo: &Repo) -> Option<CommitId> {
        repo.resolve(&fs::read_to_string(self.private.join("packed")).ok()?)
    }

    pub fn last_held(&self, repo: &Repo) -> Option<TreeId> {
        repo.tree_of(&self.packed(repo)?).ok()
    }

    /// Adds a commit of the tree to the folder's own objects.
    fn pack(&self, repo: &Repo, tree: &TreeId) -> Result<CommitId> {
        let last = self.packed(repo);
        if let Some(last) = &last
            && &repo.tree_of(last)? == tree
        {
            return Ok(last.clone());
        }
        let commit = repo.timeless_commit(tree, "The tree that gap-loop is working on\n")?;
        let packs = self.objects().join("pack");
        // Each tree adds a pack, and git slows down with many.
        let last = last.filter(|_| fs::read_dir(&packs).is_ok_and(|packs| packs.count() < 200));
        let known = match last {
            Some(last) => format!("^{}\n", repo.tree_of(&last)?),
            None => remove(&packs).and_then(|()| fs::create_dir_all(&packs)).map(|()| String::new())?,
        };
        let pack = packs.join("pack");
        let args = ["pack-objects", "--revs", "--quiet", "--window=0", &pack.to_string_lossy()];
        // Git makes the pack among its objects and then renames it, which cannot cross file systems.
        let theirs = repo.common_dir().join("objects").to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        let mut command = repo.command();
        command.env("GIT_OBJECT_DIRECTORY", self.objects());
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{theirs}\""));
        run(command, &args, format!("{commit}\n{known}").as_bytes())?;
        fs::write(self.private.join("packed"), commit.as_str())?;
        Ok(commit)
    }

    /// Test runners and agents expect a repository. This one has a single commit, so it shows them no
    /// history, no other branch and no credential.
    fn make_own_git(&self, commit: &CommitId) -> Result<()> {
        let git = self.folder.join(".git");
        for folder in ["refs/heads", "objects/info", "info"] {
            fs::create_dir_all(git.join(folder))?;
        }
        let format = if commit.as_str().len() == 64 {
            "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256"
        } else {
            ""
        };
        fs::write(git.join("config"), format!("[core]\nbare = false\n{format}\n"))?;
        fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(git.join("refs/heads/main"), format!("{commit}\n"))?;
        fs::write(git.join("objects/info/alternates"), format!("{}\n", self.objects().display()))?;
        fs::copy(self.private.join("exclude"), git.join("info/exclude"))?;
        fs::copy(self.index(), git.join("index"))?;
        Ok(())
    }
}

/// An ignore pattern for exactly this path.
fn anchored(path: &str) -> String {
    let escape = |c: char| {
        if c == '\n' {
            "?".to_owned()
        } else if "\\*?[ ".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    format!("/{}", path.chars().map(escape).collect::<String>())
}

/// Removes whatever is at the path, without following a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
