//! Where a machine keeps its programs, and what they load.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs::{self, Metadata},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use indexmap::IndexSet;

use super::stamp::Stamp;
use crate::{host::environment::Variables, probe::walk};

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

impl Stamp<'_> {
    /// The variables, and every program on `PATH`.
    pub fn programs(&mut self, variables: &Variables) {
        variables.iter().flat_map(|(name, value)| [name, value]).for_each(|word| self.word(word));
        for (program, found) in program_folders(variables).iter().flat_map(|folder| walk::entries(folder)) {
            let found = if found.is_symlink() { program.metadata().ok() } else { Some(found) };
            if let Some(found) = found.filter(is_executable) {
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
        for path in find(PYTHON_PACKAGES).iter().flat_map(|folder| paths(folder)) {
            match path.extension().and_then(OsStr::to_str) {
                Some("dist-info" | "egg-info") => self.all(&path.join("METADATA")),
                Some("py" | "pth" | "so") => self.all(&path),
                _ => {}
            }
            self.word(path.file_name().filter(|name| *name != "__pycache__").unwrap_or_default());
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

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| is_executable(&found))
}

fn is_executable(found: &Metadata) -> bool {
    found.is_file() && found.mode() & 0o111 != 0
}

fn paths(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// The paths below `root` that the patterns stand for. A part that ends in `*` matches any ending.
fn expand(root: &Path, patterns: &str) -> Vec<PathBuf> {
    let step = |found: Vec<PathBuf>, part: &str| match part.strip_suffix('*') {
        None => found.into_iter().map(|path| path.join(part)).collect(),
        Some(start) => {
            let fits =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()));
            found.iter().flat_map(|folder| paths(folder)).filter(fits).collect()
        }
    };
    patterns.split_ascii_whitespace().flat_map(|pattern| pattern.split('/').fold(vec![root.to_owned()], step)).collect()
}
