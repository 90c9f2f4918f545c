//! What a job may see and change: its environment, its files, and other processes.

mod access;
mod home;
#[cfg_attr(not(target_os = "linux"), path = "no_kernel.rs")]
mod kernel;
mod places;

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

use self::kernel::Confinement;
use self::places::Places;
use super::environment::{self, Variables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Probes, suites and `setup`. They may also write `/tmp` and the package caches.
    Judge,
    /// Writes nothing that a judge will read, apart from its tree.
    Agent,
}

/// Where paths nest, the innermost decides. Where they are equal, the strictest does.
#[derive(Clone, Debug)]
pub struct Policy {
    pub role: Role,
    /// Without it, only the environment is filtered.
    pub confine: bool,
    pub writable: Vec<PathBuf>,
    /// Exceptions inside hidden paths.
    pub readable: Vec<PathBuf>,
    /// Neither read nor written. Stored credentials and the runner's files are added to these.
    pub hidden: Vec<PathBuf>,
    /// Not writable even inside a folder that is, such as `/tmp`.
    pub read_only: Vec<PathBuf>,
    /// An existing private folder, for the job's `TMPDIR` and `HOME`.
    pub scratch: PathBuf,
    /// Further variables to pass. A final `*` matches any ending.
    pub pass_env: Vec<String>,
}

/// A policy made ready once, for any number of jobs.
pub struct Sandbox {
    environment: Variables,
    /// `NAME=value` for each variable, in the same order.
    entries: Vec<CString>,
    /// Nearly every job starts with it, so it is looked up once.
    bash: Option<PathBuf>,
    confinement: Option<Confinement>,
    description: String,
    _in_use: fs::File,
}

impl Sandbox {
    pub fn new(policy: Policy) -> Result<Self> {
        Self::within(&env::vars_os().collect(), policy)
    }

    /// As `new`, for a process whose environment is `ours`.
    pub fn within(ours: &Variables, policy: Policy) -> Result<Self> {
        let mut environment = environment::allowed(ours, &policy.pass_env);
        let unusable = || format!("cannot prepare the sandbox in {}", policy.scratch.display());
        let temporary = std::path::absolute(policy.scratch.join("tmp"))?;
        let in_use = renew(&temporary, &policy.scratch).with_context(unusable)?;
        environment.insert("TMPDIR".into(), temporary.into());

        let confinement = if !policy.confine {
            None
        } else if kernel::confines_files() {
            let places = Places::new(ours);
            let map = places.map(&policy);
            home::furnish(&policy, &places, &map, &mut environment).with_context(unusable)?;
            Some(Confinement::of_files(&map.grants()).context("cannot build the sandbox's Landlock rules")?)
        } else {
            Some(Confinement::without_files())
        };
        let enforced = confinement.as_ref().map_or("files are not confined (turned off)".into(), Confinement::describe);
        let entry =
            |(name, value): (&OsString, &OsString)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'='));
        Ok(Self {
            entries: environment.iter().map(entry).collect::<Result<_, _>>()?,
            bash: search("bash".as_ref(), &environment[OsStr::new("PATH")], Path::new("/")),
            description: format!("environment allow-listed; {enforced}"),
            environment,
            confinement,
            _in_use: in_use,
        })
    }

    /// One line on what is enforced on this machine.
    pub fn describe(&self) -> &str {
        &self.description
    }

    pub fn environment(&self) -> &BTreeMap<OsString, OsString> {
        &self.environment
    }

    /// Each variable's name, with its entry for `exec`.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&OsString, &CString)> {
        self.environment.keys().zip(&self.entries)
    }

    /// Finds a program on the job's own `path` if it has one, and else on the sandbox's.
    pub(super) fn locate(&self, name: &OsStr, path: Option<&OsStr>, cwd: &Path) -> Option<PathBuf> {
        match &self.bash {
            Some(bash) if name == "bash" => Some(bash.clone()),
            _ => search(name, path.unwrap_or(&self.environment[OsStr::new("PATH")]), cwd),
        }
    }

    /// Confines the calling process for good. It runs before `exec`, so it makes only system calls.
    pub(super) fn enter(&self) -> io::Result<()> {
        self.confinement.as_ref().map_or(Ok(()), Confinement::enter)
    }
}

/// Empties the temporary folder unless another sandbox is using it. Returns the lock that says so.
fn renew(temporary: &Path, scratch: &Path) -> io::Result<fs::File> {
    let lock = fs::File::open(scratch)?;
    if lock.try_lock().is_ok() {
        // What a job made undeletable costs only disk space.
        _ = fs::remove_dir_all(temporary).or_else(|_| fs::remove_file(temporary));
    }
    // Some network file systems cannot lock a folder. There it is never emptied.
    _ = lock.lock_shared();
    fs::create_dir_all(temporary)?;
    Ok(lock)
}

fn search(name: &OsStr, path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    let runnable = |file: &PathBuf| file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    env::split_paths(path).map(|folder| cwd.join(folder).join(name)).find(runnable)
}
