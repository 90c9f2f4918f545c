//! Starts a job's leader inside its sandbox.
//!
//! `std::process::Command` must `fork` to run code before `exec`, which copies the page tables and
//! costs as much as a small probe does. Here the child borrows our memory until it calls `exec`.

use std::ffi::{CString, OsStr, c_char, c_int};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{convert::Infallible, fs, mem, ptr};

use anyhow::{Context, Result};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::family::Claim;
use super::{Exit, Job};

/// Everything that the child needs, made beforehand because the child may not allocate.
pub(super) struct Launch<'a> {
    job: &'a Job<'a>,
    streams: [BorrowedFd<'a>; 3],
    claim: Claim,
    program: PathBuf,
}

/// Why the program could not be started, told as a shell would.
pub(super) struct Refusal {
    pub exit: Exit,
    pub why: String,
}

/// The `errno` of the step at which the child gave up.
#[derive(Default)]
struct Failure {
    prepare: AtomicI32,
    exec: AtomicI32,
}

impl<'a> Launch<'a> {
    pub fn new(job: &'a Job<'a>, streams: [BorrowedFd<'a>; 3], claim: Claim) -> Result<Self> {
        let name = job.argv.first().context("cannot run an empty command")?;
        let own_path = job.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.as_os_str());
        let program = if name.as_bytes().contains(&b'/') {
            job.cwd.join(name)
        } else {
            job.sandbox.locate(name, own_path, job.cwd).unwrap_or_default()
        };
        Ok(Self { job, streams, claim, program })
    }

    pub fn start(&self) -> Result<Result<Pid, Refusal>> {
        let Job { argv, env, cwd, sandbox, .. } = self.job;
        if !cwd.is_dir() {
            let why = format!("{}: no such folder to run in\n", cwd.display());
            return Ok(Err(Refusal { exit: Exit::Code(126), why }));
        }
        let (program, folder) = (c_string(&[self.program.as_os_str()])?, c_string(&[cwd.as_os_str()])?);
        let arguments = argv.iter().map(|argument| c_string(&[argument])).collect::<Result<Vec<_>>>()?;
        let last_of_its_name = |&(at, (name, _)): &(usize, &(String, _))| env[at + 1..].iter().all(|(n, _)| n != name);
        let added = (env.iter().enumerate().filter(last_of_its_name))
            .map(|(_, (name, value))| c_string(&[name.as_ref(), "=".as_ref(), value]))
            .collect::<Result<Vec<_>>>()?;
        let kept = sandbox.variables().filter(|(name, _)| env.iter().all(|(added, _)| *name != added.as_str()));
        let variables = pointers(kept.map(|(_, entry)| entry).chain(&added));
        let arguments = pointers(&arguments);

        let failure = Failure::default();
        let pid = spawn(&|| {
            let Err((step, error)) = self.prepare(&folder).map_err(|error| (&failure.prepare, error)).and_then(|()| {
                // SAFETY: both lists end with a null pointer, and their strings outlive the call.
                unsafe { libc::execve(program.as_ptr(), arguments.as_ptr(), variables.as_ptr()) };
                Err::<Infallible, _>((&failure.exec, io::Error::last_os_error()))
            });
            step.store(error.raw_os_error().unwrap_or(libc::EINVAL), SeqCst);
            exit_code(&error)
        })
        .context("cannot start a process")?;

        let (prepare, exec) = (failure.prepare.into_inner(), failure.exec.into_inner());
        if prepare == 0 && exec == 0 {
            return Ok(Ok(pid));
        }
        _ = waitpid(Some(pid), WaitOptions::empty());
        if prepare != 0 {
            return Err(io::Error::from_raw_os_error(prepare)).context("cannot put a process in its sandbox");
        }
        Ok(Err(self.refusal(&io::Error::from_raw_os_error(exec))))
    }

    /// Runs in the child: system calls only.
    fn prepare(&self, folder: &CString) -> io::Result<()> {
        self.claim.lead()?;
        rustix::process::chdir(folder.as_c_str())?;
        for (target, stream) in (0..).zip(self.streams) {
            // SAFETY: the child has its own table of descriptors.
            if unsafe { libc::dup2(stream.as_raw_fd(), target) } == -1 {
                return Err(io::Error::last_os_error());
            }
        }
        self.job.sandbox.enter()?;
        // SAFETY: these change only the child's own descriptors and signal state.
        unsafe {
            // Descriptors that gap-loop inherited would be a way round the sandbox.
            #[cfg(target_os = "linux")]
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
        }
        Ok(())
    }

    fn refusal(&self, error: &io::Error) -> Refusal {
        let mut start = Vec::new();
        _ = fs::File::open(&self.program).map(|file| file.take(256).read_to_end(&mut start));
        let start = String::from_utf8_lossy(&start);
        let interpreter = start.strip_prefix("#!").and_then(|rest| rest.split('\n').next());
        let cause = match (error.raw_os_error(), interpreter) {
            (Some(libc::ENOENT), Some(line)) if line.ends_with('\r') => {
                "its #! line ends in CRLF; save it with LF".into()
            }
            (Some(libc::ENOENT), Some(line)) => format!("its interpreter {} is missing", line.trim()),
            (Some(libc::ENOENT), None) => "command not found".into(),
            (Some(libc::ENOEXEC), _) => "not a program for this machine, and it has no #! line".into(),
            _ => error.to_string(),
        };
        let name = Path::new(&self.job.argv[0]).display();
        Refusal { exit: Exit::Code(exit_code(error)), why: format!("{name}: {cause}\n") }
    }
}

fn exit_code(error: &io::Error) -> c_int {
    if error.raw_os_error() == Some(libc::ENOENT) { 127 } else { 126 }
}

fn c_string(parts: &[&OsStr]) -> Result<CString> {
    let bytes: Vec<_> = parts.iter().flat_map(|part| part.as_bytes()).copied().collect();
    CString::new(bytes).ok().context("a command or its environment holds a NUL byte")
}

fn pointers<'a>(strings: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    strings.into_iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

/// Runs `child` in a new process, which exits with its result unless it calls `exec`.
fn spawn(child: &dyn Fn() -> c_int) -> io::Result<Pid> {
    // SAFETY: signals are blocked so that none of our handlers runs in the child, and then restored.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let pid = Pid::from_raw(split(child).max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        pid
    }
}

/// # Safety
/// `child` must not allocate, lock or unwind.
#[cfg(target_os = "linux")]
unsafe fn split(child: &dyn Fn() -> c_int) -> c_int {
    extern "C" fn enter(child: *mut libc::c_void) -> c_int {
        // SAFETY: the pointer is to `split`'s argument, and that thread is suspended.
        unsafe { (*child.cast::<&dyn Fn() -> c_int>())() }
    }
    let mut stack = mem::MaybeUninit::<[u128; 4096]>::uninit();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: this thread sleeps until the child has left the borrowed stack, by `exec` or by exit.
    unsafe { libc::clone(enter, stack.as_mut_ptr().add(1).cast(), flags, (&raw const child).cast_mut().cast()) }
}

/// Here the child's memory is its own, so a failure shows only in its exit code.
///
/// # Safety
/// `child` must not allocate, lock or unwind.
#[cfg(not(target_os = "linux"))]
unsafe fn split(child: &dyn Fn() -> c_int) -> c_int {
    // SAFETY: the caller's promise.
    match unsafe { libc::fork() } {
        0 => signal_hook::low_level::exit(child()),
        pid => pid,
    }
}
