//! Stamps: digests that change when a file, a folder or the machine's set of tools does.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    env,
    ffi::OsStr,
    fs::{self, Metadata},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};

use sha2::{Digest as _, Sha256};

use crate::{host::environment::Variables, model::ids::Digest, probe::locked};

/// What changes when the system's libraries do.
const SYSTEM: [&str; 4] =
    ["/etc/os-release", "/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/lib/apk/db/installed"];
/// Variables that name folders of code.
const SEARCHED: [&str; 5] = ["PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "GEM_PATH", "GEM_HOME"];
/// Where toolchains and settings are in a home folder. The shims on `PATH` do not change with them.
const IN_HOME: &str = "
    .rustup/settings.toml .rustup/toolchains/*/bin/* .cargo/config.toml .config/go/env .tool-versions .npmrc
    .asdf/installs/*/*/bin/* .local/share/mise/installs/*/*/bin/* .config/mise/config.toml .config/ruff/*
    .volta/tools/user/platform.json
";
/// Beside a folder of programs: a version manager's choices, and the packages that were installed there.
const BESIDE_PROGRAMS: &str = "
    version versions/*/bin/* lib/node_modules/*/package.json lib/node_modules/@*/*/package.json
";
const PYTHON_PACKAGES: &str = "
    lib/python*/site-packages lib/python*/dist-packages versions/*/lib/python*/site-packages
";

/// When a runner started. What it installed since has a new time on every run, so its content counts instead.
static RUNNER_START: LazyLock<Option<i64>> = LazyLock::new(|| {
    env::var_os("GITHUB_ACTIONS")?;
    let uptime = fs::read_to_string("/proc/uptime").ok()?.split('.').next()?.parse::<i64>().ok()?;
    Some(jiff::Timestamp::now().as_second() - uptime)
});

pub struct Stamp {
    hash: Sha256,
    seen: HashSet<(u64, u64)>,
    /// How many more files it may look at.
    allowance: usize,
}

impl Stamp {
    pub fn new(allowance: usize) -> Self {
        Self { hash: Sha256::new(), seen: HashSet::new(), allowance }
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

    /// Every program on `PATH`, the packages beside them, and the variables themselves.
    pub fn machine(&mut self, variables: &Variables) {
        variables.iter().flat_map(|(name, value)| [name, value]).for_each(|word| self.word(word));
        let folders = |name: &str| {
            let paths = variables.get(OsStr::new(name)).into_iter().flat_map(env::split_paths);
            paths.filter(|path| path.is_absolute()).collect::<Vec<_>>()
        };
        SYSTEM.iter().for_each(|path| self.all(path.as_ref()));
        SEARCHED.into_iter().flat_map(folders).for_each(|folder| self.all(&folder));
        let mut programs = BTreeSet::new();
        for folder in folders("PATH")
            .iter()
            .chain(&folders("VIRTUAL_ENV").iter().map(|venv| venv.join("bin")).collect::<Vec<_>>())
        {
            let Some(folder) = folder.canonicalize().ok().filter(|folder| programs.insert(folder.clone())) else {
                continue;
            };
            for program in entries(&folder) {
                if let Some(found) =
                    program.metadata().ok().filter(|found| found.is_file() && found.mode() & 0o111 != 0)
                {
                    self.file(&program, &found);
                }
            }
            self.beside(&folder);
        }
        for home in folders("HOME") {
            expand(&home, IN_HOME).iter().for_each(|path| self.all(path));
            self.beside(&home.join(".local/bin"));
        }
        for rustup in folders("RUSTUP_HOME") {
            expand(&rustup, "settings.toml toolchains/*/bin/*").iter().for_each(|path| self.all(path));
        }
    }

    /// What the programs in a folder load.
    pub fn beside(&mut self, programs: &Path) {
        let Some(root) = programs.parent() else { return };
        let find = |patterns: &str| expand(root, patterns);
        if root.join("pyvenv.cfg").exists() || root.ends_with("node_modules") {
            return self.all(root);
        }
        find(BESIDE_PROGRAMS).iter().for_each(|path| self.all(path));
        // An installer rewrites a package's METADATA, and a system's packages are too many to walk on every run.
        for path in find(PYTHON_PACKAGES).iter().flat_map(|folder| entries(folder)) {
            match path.extension().and_then(OsStr::to_str) {
                Some("dist-info" | "egg-info") => self.all(&path.join("METADATA")),
                Some("py" | "pth" | "so") => self.all(&path),
                _ => {}
            }
            self.word(path.file_name().filter(|name| *name != "__pycache__").unwrap_or_default());
        }
    }

    /// A file, or all in a folder but the caches that tools keep there. Links are followed.
    pub fn all(&mut self, path: &Path) {
        let Some(found) = path.metadata().ok().filter(|_| self.allowance > 0) else { return };
        self.allowance -= 1;
        if found.is_file() {
            self.file(path, &found);
            // An editable install: the code is wherever this file says.
            if path.extension() == Some("pth".as_ref()) {
                let text = fs::read_to_string(path).unwrap_or_default();
                text.lines().filter(|line| line.starts_with('/')).for_each(|line| self.all(line.as_ref()));
            }
        } else if found.is_dir() && self.seen.insert((found.dev(), found.ino())) {
            self.word(path.file_name().unwrap_or_default());
            let is_cache = |name: &[u8]| {
                matches!(name, b"__pycache__" | b".git" | b".cache" | b".tmp" | b".pytest_cache")
                    || name.starts_with(b".vite")
            };
            for entry in entries(path) {
                if !is_cache(entry.file_name().unwrap_or_default().as_bytes()) {
                    self.all(&entry);
                }
            }
            self.word("/");
        }
    }

    fn file(&mut self, path: &Path, found: &Metadata) {
        type Identity = [i64; 6];
        static CONTENTS: LazyLock<Mutex<HashMap<Identity, Option<Digest>>>> = LazyLock::new(Mutex::default);
        self.word(path.file_name().unwrap_or_default());
        let times = [found.len() as i64, found.mtime(), found.ctime(), found.ctime_nsec()];
        let read = || {
            let (mut file, mut hash, mut buffer) = (fs::File::open(path).ok()?, Sha256::new(), vec![0; 1 << 16]);
            while let Some(length) = Some(file.read(&mut buffer).ok()?).filter(|&length| length > 0) {
                hash.update(&buffer[..length]);
            }
            Some(Digest::of([hash.finalize()]))
        };
        let identity = [times[0], times[1], times[2], times[3], found.dev() as i64, found.ino() as i64];
        let is_new = RUNNER_START.is_some_and(|start| found.ctime() >= start);
        match is_new.then(|| locked(&CONTENTS).entry(identity).or_insert_with(read).clone()).flatten() {
            Some(content) => self.word(content.as_str()),
            None => times.iter().for_each(|number| self.hash.update(number.to_le_bytes())),
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// The paths below `root` that the patterns stand for. A part that ends in `*` matches any ending.
fn expand(root: &Path, patterns: &str) -> Vec<PathBuf> {
    let step = |paths: Vec<PathBuf>, part: &str| match part.strip_suffix('*') {
        None => paths.into_iter().map(|path| path.join(part)).collect(),
        Some(start) => {
            let fits =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()));
            paths.iter().flat_map(|folder| entries(folder)).filter(fits).collect()
        }
    };
    patterns.split_ascii_whitespace().flat_map(|pattern| pattern.split('/').fold(vec![root.to_owned()], step)).collect()
}
