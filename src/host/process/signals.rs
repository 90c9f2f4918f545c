//! Turns INT, TERM and HUP into an orderly stop. A second signal exits at once.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

/// gap-loop was told to stop, and ended the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted by a signal")
    }
}

impl std::error::Error for Interrupted {}

/// `timeout` and its kin signal both a process and its group. Signals this close count as one.
const ECHO_MILLIS: u64 = 200;

/// When the first signal came, in milliseconds from the start; 0 until then.
static FIRST: AtomicU64 = AtomicU64::new(0);
static ALARM: OnceLock<PipeReader> = OnceLock::new();

pub fn interrupted() -> bool {
    FIRST.load(Ordering::SeqCst) != 0
}

/// Becomes readable at the first signal and stays so, which wakes every waiting job.
pub(super) fn alarm() -> Option<BorrowedFd<'static>> {
    ALARM.get().map(AsFd::as_fd)
}

pub(super) fn install() -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    if ALARM.set(reader).is_err() {
        return Ok(());
    }
    let (writer, start) = (&*Box::leak(Box::new(writer)), Instant::now());
    // SAFETY: these set or read dispositions before any handler of ours exists.
    let under_nohup = unsafe {
        // If the caller left SIGCHLD ignored, the kernel would discard exit statuses.
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::signal(SIGHUP, libc::SIG_IGN) == libc::SIG_IGN
    };
    for signal in [SIGINT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP)) {
        let handler = move || {
            let now = start.elapsed().as_millis() as u64 + 1;
            match FIRST.compare_exchange(0, now, Ordering::SeqCst, Ordering::SeqCst) {
                Ok(_) => _ = rustix::io::write(writer, b"!"),
                Err(first) if now > first + ECHO_MILLIS => signal_hook::low_level::exit(128 + signal),
                Err(_) => {}
            }
        };
        // SAFETY: the handler reads the clock, swaps an atomic, and writes or exits.
        unsafe { signal_hook::low_level::register(signal, handler) }?;
    }
    Ok(())
}
