//! The part of the sandbox that Linux enforces: Landlock, `no_new_privs` and capabilities.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use anyhow::{Context, Result};
use landlock::{ABI, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::access::Access;

/// What root keeps: enough to unpack archives and to use files that another user checked out.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// The Landlock versions that brought each thing we use.
const RENAMES: i64 = 2;
const TRUNCATION: i64 = 3;
const SIGNALS: i64 = 6;
const SOCKETS: i64 = 9;

pub struct Confinement {
    ruleset: Option<OwnedFd>,
}

/// The first version of Landlock forbids moving a file to another folder, which every build does.
pub fn confines_files() -> bool {
    landlock_version() >= RENAMES
}

fn landlock_version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads nothing and only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) }
}

impl Confinement {
    pub fn without_files() -> Self {
        Self { ruleset: None }
    }

    pub fn of_files(grants: &[(PathBuf, Access)]) -> Result<Self> {
        // Listing stays free: to allow it in a folder is to allow it in the hidden ones below.
        let read = AccessFs::Execute | AccessFs::ReadFile | AccessFs::ResolveUnix;
        let write = read | AccessFs::from_write(ABI::V3);
        let mut ruleset = Ruleset::default().handle_access(write)?.scope(Scope::Signal)?.create()?;
        for (path, access) in grants {
            // What has gone since it was listed needs no rule.
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            if let Ok(place) = rustix::fs::open(path, flags, Mode::empty()) {
                ruleset =
                    ruleset.add_rule(PathBeneath::new(place, if *access == Access::Write { write } else { read }))?;
            }
        }
        Ok(Self { ruleset: Some(Option::from(ruleset).context("the kernel made no ruleset")?) })
    }

    pub fn enter(&self) -> io::Result<()> {
        // This also stops root from getting its capabilities back at `exec`.
        rustix::thread::set_no_new_privs(true)?;
        let kept = rustix::thread::capabilities(None)?.permitted & KEPT;
        let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
        rustix::thread::set_capabilities(None, sets)?;
        if let Some(ruleset) = &self.ruleset
            // SAFETY: the call takes a descriptor and flags.
            && unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } != 0
        {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    }

    pub fn describe(&self) -> String {
        let confined = match landlock_version() {
            _ if self.ruleset.is_none() => return "privileges dropped; files are not confined (no Landlock)".into(),
            ..TRUNCATION => "files (except truncation)",
            TRUNCATION..SIGNALS => "files",
            SIGNALS..SOCKETS => "files and signals",
            _ => "files, socket files and signals",
        };
        format!("privileges dropped; {confined} confined by Landlock; network open")
    }
}
