//! The first process of the container action.
//!
//! GitHub starts it as root, with the Docker socket mounted. It stays root only to pass on signals
//! and to reap: gap-loop itself, and so every probe and agent, runs as the workspace's owner.
//! Files then have the right owner however the run ends.

use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io::Write};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, geteuid, getpid, kill_process, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A user and a group.
type Owner = (u32, u32);

/// Who works where the workspace is root's own, as it is under act or rootless Docker.
const NOBODY: Owner = (65534, 65534);

pub fn is_first_process_as_root() -> bool {
    getpid().is_init() && geteuid().is_root()
}

/// Runs this same command without privileges, and gives its exit status.
pub fn run_unprivileged() -> Result<u8> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGCHLD])?;
    let workspace = env::var_os("GITHUB_WORKSPACE").map(PathBuf::from).filter(|folder| folder.parent().is_some());
    let workspace = workspace.context("GITHUB_WORKSPACE names no folder. Outside a workflow, use `gate` or `cycle`")?;
    let found = fs::metadata(&workspace).with_context(|| format!("cannot read {}", workspace.display()))?;
    let owner = (found.uid(), found.gid());
    // On some runners the workspace's group is that of the Docker socket, which is as good as root.
    let is_powerful = owner.1 == 0 || fs::metadata("/var/run/docker.sock").is_ok_and(|socket| socket.gid() == owner.1);
    let worker = if owner.0 == 0 { NOBODY } else { (owner.0, if is_powerful { NOBODY.1 } else { owner.1 }) };

    let files = ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH"].map(env::var_os);
    let lent: Vec<_> =
        files.into_iter().flatten().map(PathBuf::from).chain([workspace]).filter(|_| worker != owner).collect();
    lent.iter().for_each(|path| hand_over(path, owner, worker));
    let status = start(worker).and_then(|child| supervise(child, &mut signals));
    // Nothing may be left to swap a file for a link. From the first process, this reaches only the container.
    // SAFETY: sends a signal.
    unsafe { libc::kill(-1, libc::SIGKILL) };
    lent.iter().for_each(|path| hand_over(path, worker, owner));
    status
}

fn start((user, group): Owner) -> Result<Pid> {
    let is_own = |home: &PathBuf| fs::metadata(home).is_ok_and(|home| home.uid() == user);
    let home = match env::var_os("HOME").map(PathBuf::from).filter(is_own) {
        Some(home) => home,
        None => {
            // The same in every job, since verdicts are kept under the variables that they were given.
            let home = env::temp_dir().join("gap-loop-home");
            fs::create_dir_all(&home)?;
            lchown(&home, Some(user), Some(group))?;
            home
        }
    };
    // Many programs fail for a user that has no name. An image with a read-only /etc does without.
    if !fs::read_to_string("/etc/passwd").unwrap_or_default().contains(&format!(":x:{user}:")) {
        let entry = format!("gap-loop:x:{user}:{group}::{}:/bin/bash\n", home.display());
        _ = fs::File::options().append(true).open("/etc/passwd").and_then(|mut file| file.write_all(entry.as_bytes()));
    }
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env("HOME", home).uid(user).gid(group);
    let child = command.spawn().with_context(|| format!("cannot run gap-loop as user {user}"))?;
    Ok(Pid::from_child(&child))
}

fn supervise(child: Pid, signals: &mut Signals) -> Result<u8> {
    loop {
        while let Some((pid, status)) = wait(WaitOptions::NOHANG)? {
            if pid == child {
                return Ok(
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
                );
            }
        }
        for signal in signals.wait().filter(|signal| *signal != SIGCHLD).filter_map(Signal::from_named_raw) {
            _ = kill_process(child, signal);
        }
    }
}

/// Gives `to` what `from` owns at or below the path. No link is followed.
fn hand_over(path: &Path, from: Owner, to: Owner) {
    let mut waiting = vec![path.to_owned()];
    while let Some(path) = waiting.pop() {
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        if found.uid() == from.0 {
            // A read-only mount stays as it is, and whoever must write there says so.
            _ = lchown(&path, Some(to.0), (found.gid() == from.1).then_some(to.1));
        }
        if found.is_dir() {
            waiting.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
