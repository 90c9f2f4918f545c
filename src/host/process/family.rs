//! Knows which processes belong to a running job, and ends the rest.
//!
//! A job's leader starts a session and adopts its own orphans. So while it lives its descendants
//! stay below it, and any other child of gap-loop in a foreign session was left by a finished job.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, ptr, thread};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, setsid, waitpid};

const SEATS: usize = 1024;
const FREE: i32 = 0;
const RESERVED: i32 = -1;
/// A process stuck in the kernel outlives KILL. It is left for a later sweep.
const PATIENCE: Duration = Duration::from_secs(5);

/// The leaders of running jobs, in memory that is shared with the guardian and with new children.
static LEADERS: LazyLock<&[AtomicI32; SEATS]> = LazyLock::new(|| {
    let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
    // SAFETY: a fresh mapping is aligned and zeroed, and this one is never unmapped.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), size_of::<[AtomicI32; SEATS]>(), access, sharing, -1, 0);
        assert!(page != libc::MAP_FAILED, "out of memory");
        &*page.cast()
    }
});

/// Children that no job made: the guardian, and any that came with the process. Set once supervising.
static SPARED: OnceLock<Vec<Pid>> = OnceLock::new();

/// A place among the leaders, held for as long as a job runs.
pub(super) struct Seat(&'static AtomicI32);

/// What a new child needs to sit down in its seat.
#[derive(Clone, Copy)]
pub(super) struct Claim(&'static AtomicI32);

impl Seat {
    pub fn take() -> Result<Self> {
        let free = LEADERS.iter().find(|seat| seat.compare_exchange(FREE, RESERVED, SeqCst, SeqCst).is_ok());
        free.map(Self).with_context(|| format!("cannot run more than {SEATS} jobs at once"))
    }

    pub fn claim(&self) -> Claim {
        Claim(self.0)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.store(FREE, SeqCst);
    }
}

impl Claim {
    /// Runs in the child before `exec`. It registers before it leaves our session, so that no
    /// sweep can take it for an orphan.
    pub fn lead(self) -> io::Result<()> {
        self.0.store(getpid().as_raw_pid(), SeqCst);
        setsid()?;
        become_subreaper()
    }
}

fn become_subreaper() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

fn leaders() -> impl Iterator<Item = Pid> {
    LEADERS.iter().filter_map(|seat| Pid::from_raw(seat.load(SeqCst).max(FREE)))
}

pub(super) fn adopt_orphans() -> io::Result<()> {
    if SPARED.get().is_some() {
        return Ok(());
    }
    become_subreaper()?;
    // Keeps the token in our environment and memory from other processes of the same user.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    start_guardian()?;
    SPARED.get_or_init(|| children(getpid()));
    Ok(())
}

/// Forks a process that sleeps until gap-loop is gone, however it went, and then ends its jobs.
fn start_guardian() -> io::Result<()> {
    LazyLock::force(&LEADERS);
    let (mut reader, writer) = io::pipe()?;
    let null = fs::File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: no other thread exists yet, so the child may run ordinary code.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            drop(writer);
            // It must outlive a signal to our group, and must not hold our caller's pipes open.
            _ = setsid();
            for stream in 0..3 {
                // SAFETY: replaces a standard stream, which nothing here uses.
                unsafe { libc::dup2(null.as_raw_fd(), stream) };
            }
            _ = reader.read_to_end(&mut Vec::new());
            leaders().for_each(kill_from_outside);
            signal_hook::low_level::exit(0)
        }
        _ => {
            // Stays open until this process ends.
            _ = writer.into_raw_fd();
            Ok(())
        }
    }
}

/// Kills a job that is not our child. The leader goes last, since it is what holds the rest together.
fn kill_from_outside(leader: Pid) {
    _ = kill_process(leader, Signal::STOP);
    let mut killed = std::collections::HashSet::new();
    loop {
        let fresh: Vec<_> = descendants(leader).into_iter().filter(|pid| killed.insert(*pid)).collect();
        if fresh.is_empty() {
            break;
        }
        fresh.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    }
    _ = kill_process_group(leader, Signal::KILL);
}

/// Sends a signal once to each process of a job whose leader has not been reaped.
pub(super) fn signal_job(leader: Pid, signal: Signal) {
    let mut strays = descendants(leader);
    // SAFETY: `getpgid` only reads.
    strays.retain(|pid| unsafe { libc::getpgid(pid.as_raw_pid()) } != leader.as_raw_pid());
    _ = kill_process_group(leader, signal);
    strays.into_iter().for_each(|pid| _ = kill_process(pid, signal));
}

/// Kills and reaps whatever finished jobs have left behind.
pub(super) fn sweep() {
    static SWEEPING: Mutex<()> = Mutex::new(());
    let Some(spared) = SPARED.get() else { return };
    let _one_at_a_time = SWEEPING.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: `getsid` only reads. It gives 0 for a session outside our PID namespace.
    let session = |pid: Pid| unsafe { libc::getsid(pid.as_raw_pid()) };
    let (us, started) = (getpid(), Instant::now());
    loop {
        // The kernel hands orphans to the main thread.
        let mut orphans = children_of_thread(us, us);
        orphans.retain(|&pid| !spared.contains(&pid) && session(pid) != session(us) && leaders().all(|l| l != pid));
        if orphans.is_empty() || started.elapsed() > PATIENCE {
            return;
        }
        for &orphan in &orphans {
            _ = kill_process(orphan, Signal::KILL);
            _ = waitpid(Some(orphan), WaitOptions::NOHANG);
        }
        thread::sleep(Duration::from_micros(200));
    }
}

fn descendants(root: Pid) -> Vec<Pid> {
    let mut found = children(root);
    let mut next = 0;
    while let Some(&pid) = found.get(next) {
        found.extend(children(pid));
        next += 1;
    }
    found
}

/// Empty where there is no `/proc`: there, a job is its process group.
fn children(parent: Pid) -> Vec<Pid> {
    let threads = numbered(&format!("/proc/{}/task", parent.as_raw_pid()));
    threads.flat_map(|thread| children_of_thread(parent, thread)).collect()
}

fn children_of_thread(parent: Pid, thread: Pid) -> Vec<Pid> {
    static LISTED: LazyLock<bool> = LazyLock::new(|| fs::exists("/proc/thread-self/children").unwrap_or(false));
    if *LISTED {
        let list = fs::read_to_string(format!("/proc/{}/task/{}/children", parent.as_raw_pid(), thread.as_raw_pid()));
        list.unwrap_or_default().split_whitespace().filter_map(parse_pid).collect()
    } else if thread == parent {
        // Some kernels are built without those lists.
        numbered("/proc").filter(|&pid| parent_of(pid) == Some(parent)).collect()
    } else {
        Vec::new()
    }
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    parse_pid(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?)
}

fn numbered(folder: &str) -> impl Iterator<Item = Pid> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| parse_pid(entry.file_name().to_str()?))
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}
