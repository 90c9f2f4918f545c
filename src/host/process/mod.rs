//! Runs other programs, each with a deadline, and leaves none of their descendants behind.

mod capture;
mod exit;
mod family;
mod launch;
mod signals;
mod wait;

use std::ffi::OsString;
use std::fs::File;
use std::io::pipe;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::Pid;

use self::capture::Capture;
pub use self::capture::plain;
pub use self::exit::Exit;
use self::family::Seat;
use self::launch::Launch;
pub use self::signals::{Interrupted, interrupted};
use self::wait::{End, Running};
use super::sandbox::Sandbox;

/// A command that is not trusted: a probe, a suite, `setup` or an agent.
pub struct Job<'a> {
    pub argv: Vec<OsString>,
    pub cwd: &'a Path,
    /// Added to the sandbox's environment.
    pub env: Vec<(String, OsString)>,
    /// Without it, the job reads `/dev/null`.
    pub stdin: Option<&'a [u8]>,
    /// A file that takes standard output, which is then not captured.
    pub stdout: Option<&'a Path>,
    pub timeout: Duration,
    pub sandbox: &'a Sandbox,
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    /// The head and tail of both streams, without terminal escapes or known secrets.
    pub output: String,
    pub elapsed: Duration,
}

static JOBS_ENDED: AtomicUsize = AtomicUsize::new(0);

/// While this stays the same, no job has had time to change the machine.
pub fn jobs_ended() -> usize {
    JOBS_ENDED.load(SeqCst)
}

/// Takes charge of signals and of every descendant. Call it once, before any thread starts.
pub fn supervise() -> Result<()> {
    family::adopt_orphans().context("cannot supervise child processes")?;
    signals::install().context("cannot install signal handlers")
}

/// The arguments that run a user's command line.
pub fn shell(command: &str) -> Vec<OsString> {
    // The trap stops bash from replacing itself with the command. It stays, to reap the orphans
    // that the job's leader adopts: a test that waits for its daemon to go would else see a zombie.
    ["bash", "-o", "pipefail", "-c", &format!("trap : EXIT; {command}")].map(OsString::from).into()
}

/// Runs a job to its end. A program that cannot be started exits 126 or 127, as in a shell.
pub fn run(job: Job) -> Result<Finished> {
    if interrupted() {
        bail!(Interrupted);
    }
    let started = Instant::now();
    let (reader, writer) = pipe()?;
    let (stdin, feed): (OwnedFd, _) = match job.stdin {
        Some(bytes) => pipe().map(|(reader, writer)| (reader.into(), Some((writer.into(), bytes))))?,
        None => (File::open("/dev/null")?.into(), None),
    };
    let create = |path| File::create(path).with_context(|| format!("cannot write {}", Path::display(path)));
    let file = job.stdout.map(create).transpose()?;
    let stdout = file.as_ref().map_or(writer.as_fd(), File::as_fd);

    let seat = Seat::take()?;
    let leader = match Launch::new(&job, [stdin.as_fd(), stdout, writer.as_fd()], seat.claim())?.start()? {
        Ok(leader) => leader,
        Err(refusal) => return Ok(Finished { exit: refusal.exit, output: refusal.why, elapsed: started.elapsed() }),
    };
    drop((stdin, writer, file));

    let mut capture = Capture::default();
    let running = Running { leader, seat, feed, streams: [Some(reader.into()), None] };
    let end = running.wait(job.timeout, true, |_, bytes| capture.push(bytes));
    JOBS_ENDED.fetch_add(1, SeqCst);
    let exit = match end? {
        End::Exited(status) => Exit::from(status),
        End::TimedOut => Exit::TimedOut(job.timeout),
        End::Interrupted => bail!(Interrupted),
    };
    Ok(Finished { exit, output: capture.into_text(), elapsed: started.elapsed() })
}

/// Runs a trusted program, such as git, outside the sandbox and without a terminal to prompt on.
///
/// A signal ends the calls that are running. Later ones still work, so that state can be saved.
pub fn output(mut command: Command, stdin: &[u8], timeout: Duration) -> Result<Output> {
    let name = command.get_program().to_string_lossy().into_owned();
    let interruptible = !interrupted();
    let seat = Seat::take()?;
    let claim = seat.claim();
    // SAFETY: `lead` makes only system calls and an atomic store.
    unsafe { command.pre_exec(move || claim.lead()) };
    let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn())
        .with_context(|| format!("cannot run `{name}`"))?;
    let running = Running {
        leader: Pid::from_child(&child),
        seat,
        feed: child.stdin.take().map(|pipe| (pipe.into(), stdin)),
        streams: [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)],
    };
    let mut streams = [Vec::new(), Vec::new()];
    let end = running.wait(timeout, interruptible, |stream, bytes| streams[stream].extend_from_slice(bytes))?;
    let [stdout, stderr] = streams;
    match end {
        End::Exited(status) => Ok(Output { status, stdout, stderr }),
        End::TimedOut => bail!("`{name}` {}", Exit::TimedOut(timeout)),
        End::Interrupted => bail!(Interrupted),
    }
}
