//! Stamps: digests that change when a file, a folder or the machine's set of tools does.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    env,
    ffi::OsStr,
    fs::{self, DirEntry, Metadata},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};

use indexmap::IndexSet;
use regex::bytes::Regex;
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

/// What tools write among packages as they run, and installers' notes of when they did.
const NOISE: &str = "
    __pycache__ .git .cache .tmp .pytest_cache
    RECORD uv_cache.json .modules.yaml .pnpm-workspace-state-v1.json install-state.gz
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
}

pub struct Stamp<'a> {
    hash: Sha256,
    own: &'a Own,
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

    fn word(&mut self, word: impl AsRef<OsStr>) {
        self.hash.update(word.as_ref().as_bytes());
        self.hash.update([0]);
    }

    /// The variables, and every program on `PATH`.
    pub fn programs(&mut self, variables: &Variables) {
        variables.iter().flat_map(|(name, value)| [name, value]).for_each(|word| self.word(word));
        for (program, found) in program_folders(variables).iter().flat_map(|folder| contents(folder)) {
            if is_executable(&found) {
                self.file(&program, &found);
            }
        }
    }

    /// What those programs load: the system's packages, those beside the programs, and toolchains.
    pub fn libraries(&mut self, variables: &Variables) {
        SYSTEM.iter().for_each(|path| self.all(path.as_ref()));
        SEARCHED.into_iter().flat_map(|name| folders(variables, name)).for_each(|folder| self.all(&folder));
        let mut programs = program_folders(variables);
        for home in folders(variables, "HOME") {
            expand(&home, IN_HOME).iter().for_each(|path| self.all(path));
            programs.insert(home.join(".local/bin"));
        }
        let roots: BTreeSet<_> = programs.iter().filter_map(|folder| folder.parent()).collect();
        roots.into_iter().for_each(|root| self.installation(root));
        for rustup in folders(variables, "RUSTUP_HOME") {
            expand(&rustup, "settings.toml toolchains/*/bin/*").iter().for_each(|path| self.all(path));
        }
    }

    /// What is installed in the folder that holds a folder of programs.
    pub fn installation(&mut self, root: &Path) {
        let find = |patterns: &str| expand(root, patterns);
        if root.join("pyvenv.cfg").exists() || root.ends_with("node_modules") {
            return self.all(root);
        }
        find(BESIDE_PROGRAMS).iter().for_each(|path| self.all(path));
        // An installer rewrites a package's METADATA, and a system's packages are too many to walk on every run.
        for (path, _) in find(PYTHON_PACKAGES).iter().flat_map(|folder| entries(folder)) {
            match path.extension().and_then(OsStr::to_str) {
                Some("dist-info" | "egg-info") => self.all(&path.join("METADATA")),
                Some("py" | "pth" | "so") => self.all(&path),
                _ => {}
            }
            self.word(path.file_name().filter(|name| *name != "__pycache__").unwrap_or_default());
        }
    }

    /// A file, or all in a folder but the noise. Links are followed.
    pub fn all(&mut self, path: &Path) {
        if let Ok(found) = path.metadata() {
            self.visit(path, &found);
        }
    }

    fn visit(&mut self, path: &Path, found: &Metadata) {
        let Some(left) = self.allowance.checked_sub(1) else { return };
        self.allowance = left;
        if found.is_file() {
            self.file(path, found);
            // An editable install: the code is wherever this file says.
            if path.extension() == Some("pth".as_ref()) {
                let (text, own) = (fs::read_to_string(path).unwrap_or_default(), &self.own.folders);
                let is_foreign = |code: &&Path| code.is_absolute() && !own.iter().any(|own| code.starts_with(own));
                text.lines().map(Path::new).filter(is_foreign).for_each(|code| self.all(code));
            }
        } else if found.is_dir() && self.seen.insert((found.dev(), found.ino())) {
            self.word(path.file_name().unwrap_or_default());
            for (path, found) in contents(path).filter(|(path, _)| !is_noise(path)) {
                self.visit(&path, &found);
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
        match is_new.then(|| locked(&CONTENTS).entry(identity).or_insert_with(read).clone()).flatten() {
            Some(content) => self.word(content.as_str()),
            None => times.iter().for_each(|number| self.hash.update(number.to_le_bytes())),
        }
    }
}

fn folders(variables: &Variables, name: &str) -> Vec<PathBuf> {
    let paths = variables.get(OsStr::new(name)).into_iter().flat_map(env::split_paths);
    paths.filter(|path| path.is_absolute()).collect()
}

/// Each once, and in the order of `PATH`.
fn program_folders(variables: &Variables) -> IndexSet<PathBuf> {
    let active = folders(variables, "VIRTUAL_ENV").into_iter().map(|venv| venv.join("bin"));
    folders(variables, "PATH").into_iter().chain(active).filter_map(|folder| folder.canonicalize().ok()).collect()
}

pub fn is_noise(path: &Path) -> bool {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| NOISE.split_ascii_whitespace().collect());
    let name = path.file_name().unwrap_or_default();
    NAMES.iter().any(|noise| name == *noise) || name.as_bytes().starts_with(b".vite")
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| is_executable(&found))
}

fn is_executable(found: &Metadata) -> bool {
    found.is_file() && found.mode() & 0o111 != 0
}

fn entries(folder: &Path) -> Vec<(PathBuf, DirEntry)> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = listed.map(|entry| (entry.path(), entry)).collect();
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    entries
}

/// What each entry is or leads to. Asking the open folder spares the kernel a walk down the whole path.
fn contents(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    entries(folder).into_iter().filter_map(|(path, entry)| {
        let found = if entry.file_type().ok()?.is_symlink() { path.metadata() } else { entry.metadata() };
        Some((path, found.ok()?))
    })
}

/// The paths below `root` that the patterns stand for. A part that ends in `*` matches any ending.
fn expand(root: &Path, patterns: &str) -> Vec<PathBuf> {
    let step = |paths: Vec<PathBuf>, part: &str| match part.strip_suffix('*') {
        None => paths.into_iter().map(|path| path.join(part)).collect(),
        Some(start) => {
            let fits =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()));
            paths.iter().flat_map(|folder| entries(folder)).map(|(path, _)| path).filter(fits).collect()
        }
    };
    patterns.split_ascii_whitespace().flat_map(|pattern| pattern.split('/').fold(vec![root.to_owned()], step)).collect()
}
