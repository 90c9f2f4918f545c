//! Stamps: digests that change when a file or a folder does.

use std::{
    collections::{HashMap, HashSet},
    env,
    ffi::OsStr,
    fs::{self, Metadata},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};

use regex::bytes::Regex;
use sha2::{Digest as _, Sha256};

use crate::{
    host::git::Repo,
    model::ids::Digest,
    probe::{
        locked,
        walk::{self, Entry},
    },
};

/// What tools write among packages as they run, and installers' notes of when they did.
const NOISE: &str = "
    __pycache__ .git .cache .tmp .pytest_cache
    uv_cache.json .modules.yaml .pnpm-workspace-state-v1.json install-state.gz
";

/// When a runner started. What it installed since has a new time on every run, so its content counts instead.
static RUNNER_START: LazyLock<Option<i64>> = LazyLock::new(|| {
    env::var_os("GITHUB_ACTIONS")?;
    let uptime = fs::read_to_string("/proc/uptime").ok()?.split('.').next()?.parse::<i64>().ok()?;
    Some(jiff::Timestamp::now().as_second() - uptime)
});

/// Where the project's own code is. A key covers that as a tree.
pub struct Own {
    /// The checkout, and the folder that holds all sites.
    pub folders: [PathBuf; 2],
    site: Regex,
}

impl Own {
    pub fn new(folders: [PathBuf; 2]) -> Self {
        let site = format!(r"{}/[0-9a-f]+/[a-z-]+[0-9]+/", regex::escape(&folders[1].to_string_lossy()));
        Self { site: Regex::new(&site).expect("the path is escaped"), folders }
    }

    fn holds(&self, code: &Path) -> bool {
        let [checkout, sites] = &self.folders;
        let is_in_tree = |repo: Repo| repo.root() == checkout && !repo.ignores(code);
        code.starts_with(sites)
            || (code.starts_with(checkout) && Repo::discover(code).ok().flatten().is_some_and(is_in_tree))
    }

    /// If the file makes an editable install, where other projects' code is.
    fn editable(&self, file: &Path) -> Vec<PathBuf> {
        let text = file.as_os_str().as_bytes().ends_with(b".pth").then(|| fs::read_to_string(file).ok()).flatten();
        let is_foreign = |code: &PathBuf| code.is_absolute() && !self.holds(code);
        text.iter().flat_map(|text| text.lines()).map(PathBuf::from).filter(is_foreign).collect()
    }
}

pub struct Stamp<'a> {
    hash: Sha256,
    own: &'a Own,
    /// The folders that it covers, by device and inode.
    seen: HashSet<(u64, u64)>,
    /// How many more files it may look at.
    allowance: usize,
}

impl<'a> Stamp<'a> {
    pub fn new(own: &'a Own, allowance: usize) -> Self {
        Self { hash: Sha256::new(), own, seen: HashSet::new(), allowance }
    }

    /// Nothing if there was too much to look at.
    pub fn finish(self) -> Option<Digest> {
        (self.allowance > 0).then(|| self.digest())
    }

    pub fn digest(self) -> Digest {
        Digest::of([self.hash.finalize()])
    }

    pub fn word(&mut self, word: impl AsRef<OsStr>) {
        self.hash.update(word.as_ref().as_bytes());
        self.hash.update([0]);
    }

    /// A file, or all in a folder but the noise. Links are followed.
    pub fn all(&mut self, path: &Path) {
        let Some(found) = path.metadata().ok().filter(|_| self.allowance > 0) else { return };
        self.word(path.file_name().unwrap_or_default());
        let leads = if found.is_file() {
            self.file(path, &found);
            self.own.editable(path)
        } else if found.is_dir() && self.seen.insert((found.dev(), found.ino())) {
            self.folder(path)
        } else {
            return;
        };
        leads.iter().for_each(|lead| self.all(lead));
    }

    /// Gives the links and editable installs in it, which most often lead to what it has covered by then.
    fn folder(&mut self, root: &Path) -> Vec<PathBuf> {
        let is_new = |(path, found): &Entry| !is_noise(path) && !self.seen.contains(&(found.dev(), found.ino()));
        let look = |folder: &Path, entries: &[Entry]| {
            let (mut stamp, mut leads) = (Stamp::new(self.own, 0), Vec::new());
            stamp.word(folder.strip_prefix(root).unwrap_or(folder));
            for (path, found) in entries {
                if found.is_file() {
                    stamp.file(path, found);
                    leads.extend(self.own.editable(path));
                } else if found.is_symlink() {
                    stamp.word(path.file_name().unwrap_or_default());
                    let target = fs::read_link(path).unwrap_or_default();
                    self.own.site.split(target.as_os_str().as_bytes()).for_each(|part| stamp.hash.update(part));
                    leads.push(path.clone());
                } else {
                    stamp.seen.insert((found.dev(), found.ino()));
                }
            }
            (stamp, entries.len(), leads)
        };
        let Some(folders) = walk::folders(root, self.allowance, is_new, look) else {
            self.allowance = 0;
            return Vec::new();
        };
        let mut all = Vec::new();
        for (stamp, count, leads) in folders {
            self.hash.update(stamp.hash.finalize());
            self.seen.extend(stamp.seen);
            self.allowance -= count;
            all.extend(leads);
        }
        all
    }

    pub fn file(&mut self, path: &Path, found: &Metadata) {
        type Identity = [i64; 6];
        static CONTENTS: LazyLock<Mutex<HashMap<Identity, Digest>>> = LazyLock::new(Mutex::default);
        self.word(path.file_name().unwrap_or_default());
        let times = [found.len() as i64, found.mtime(), found.ctime(), found.ctime_nsec()];
        let read = || {
            let (mut file, mut hash, mut chunk) = (fs::File::open(path).ok()?, Sha256::new(), Vec::new());
            while file.by_ref().take(1 << 16).read_to_end(&mut chunk).ok()? > 0 {
                // An installer writes the path of the site into scripts and settings, and each bench has its own.
                self.own.site.split(&chunk).for_each(|part| hash.update(part));
                chunk.clear();
            }
            Some(Digest::of([hash.finalize()]))
        };
        let identity = [times[0], times[1], times[2], times[3], found.dev() as i64, found.ino() as i64];
        let is_new = RUNNER_START.is_some_and(|start| found.ctime() >= start);
        let content = || {
            let known = locked(&CONTENTS).get(&identity).cloned();
            known.or_else(|| read().inspect(|content| _ = locked(&CONTENTS).insert(identity, content.clone())))
        };
        match is_new.then(content).flatten() {
            Some(content) => self.word(content.as_str()),
            None => times.iter().for_each(|number| self.hash.update(number.to_le_bytes())),
        }
    }
}

pub fn is_noise(path: &Path) -> bool {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| NOISE.split_ascii_whitespace().collect());
    let name = path.file_name().unwrap_or_default();
    NAMES.iter().any(|noise| name == *noise)
        || name.as_bytes().starts_with(b".vite")
        || path.as_os_str().as_bytes().ends_with(b".dist-info/RECORD")
}
