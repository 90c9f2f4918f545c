//! Feeds, drains and finally ends one running job, on the calling thread.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, read, retry_on_intr, write};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process_group, waitid, waitpid};

use super::family::{self, Seat};
use super::signals;

/// From TERM to KILL. A cancelled workflow allows about seven seconds in all.
const GRACE: Duration = Duration::from_secs(2);
/// How long the leader's helpers, such as a `tee`, may go on writing after it has exited.
const LINGER: Duration = Duration::from_millis(100);
/// How often to look for the leader's exit where the kernel cannot announce it.
const TICK: Duration = Duration::from_millis(2);

pub(super) struct Running<'a> {
    pub leader: Pid,
    pub seat: Seat,
    /// The job's standard input, and what is still to be written to it.
    pub feed: Option<(OwnedFd, &'a [u8])>,
    /// Output pipes that are still open.
    pub streams: [Option<OwnedFd>; 2],
}

pub(super) enum End {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

impl Running<'_> {
    /// Passes output to `sink` with its stream's index. On return no process of the job is left.
    pub fn wait(
        mut self,
        timeout: Duration,
        interruptible: bool,
        mut sink: impl FnMut(usize, &[u8]),
    ) -> io::Result<End> {
        let cut_short = self.attend(timeout, interruptible, &mut sink);
        // The leader is not reaped yet, so its id still names this group and no other.
        _ = kill_process_group(self.leader, Signal::KILL);
        let reaped = retry_on_intr(|| waitpid(Some(self.leader), WaitOptions::empty()));
        drop(self.seat);
        family::sweep();
        let (_, status) = reaped?.ok_or(Errno::CHILD)?;
        Ok(cut_short?.unwrap_or(End::Exited(ExitStatus::from_raw(status.as_raw()))))
    }

    /// Returns once the job is over or has had its grace, with the reason if it was cut short.
    fn attend(
        &mut self,
        timeout: Duration,
        interruptible: bool,
        sink: &mut impl FnMut(usize, &[u8]),
    ) -> io::Result<Option<End>> {
        if let Some((pipe, _)) = &self.feed {
            ioctl_fionbio(pipe, true)?;
        }
        let exit_notice = exit_notice(self.leader);
        let started = Instant::now();
        let (mut limit, mut exited, mut cut_short) = (timeout, false, None);
        loop {
            let working = !exited && cut_short.is_none();
            let alarm = signals::alarm().filter(|_| interruptible && working);
            let notice = exit_notice.as_ref().filter(|_| !exited).map(AsFd::as_fd);
            let left = limit.saturating_sub(started.elapsed());
            let nap = if exited || notice.is_some() { left } else { left.min(TICK) };
            self.exchange(alarm.into_iter().chain(notice), nap, sink)?;

            if !exited && self.leader_has_exited()? {
                exited = true;
                if cut_short.is_none() {
                    limit = started.elapsed() + LINGER;
                }
            }
            if exited && self.streams.iter().all(Option::is_none) {
                return Ok(cut_short);
            }
            let late = started.elapsed() >= limit;
            if exited || cut_short.is_some() {
                if late {
                    // What the job wrote in time is in the pipe, even if this thread was slow to wake.
                    self.exchange(std::iter::empty(), Duration::ZERO, sink)?;
                    return Ok(cut_short);
                }
            } else if late || (interruptible && signals::interrupted()) {
                cut_short = Some(if late { End::TimedOut } else { End::Interrupted });
                family::signal_job(self.leader, Signal::TERM);
                limit = started.elapsed() + GRACE;
            }
        }
    }

    /// Waits for a pipe or one of `wakers` to be ready, then moves one buffer through each ready pipe.
    fn exchange<'fd>(
        &mut self,
        wakers: impl Iterator<Item = std::os::fd::BorrowedFd<'fd>>,
        nap: Duration,
        sink: &mut impl FnMut(usize, &[u8]),
    ) -> io::Result<()> {
        let mut fds: Vec<_> = self.streams.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        fds.extend(self.feed.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT)));
        for waker in wakers {
            fds.push(PollFd::from_borrowed_fd(waker, PollFlags::IN));
        }
        let nap = Timespec::try_from(nap.min(Duration::from_secs(3600))).map_err(io::Error::other)?;
        match poll(&mut fds, Some(&nap)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<_> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        let mut ready = ready.into_iter();

        let mut buffer = [MaybeUninit::uninit(); 64 * 1024];
        for (index, stream) in self.streams.iter_mut().enumerate() {
            if let Some(pipe) = stream
                && ready.next() == Some(true)
            {
                match read(pipe, &mut buffer) {
                    Ok(([], _)) => *stream = None,
                    Ok((bytes, _)) => sink(index, bytes),
                    Err(Errno::INTR | Errno::AGAIN) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        if let Some((pipe, rest)) = &mut self.feed
            && ready.next() == Some(true)
        {
            match write(pipe, rest) {
                Ok(written) if written < rest.len() => *rest = &rest[written..],
                Err(Errno::INTR | Errno::AGAIN) => {}
                // All is written, or the job does not want the rest.
                _ => self.feed = None,
            }
        }
        Ok(())
    }

    fn leader_has_exited(&self) -> io::Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.leader), peek)?.is_some())
    }
}

/// A descriptor that becomes readable when the process exits.
#[cfg(target_os = "linux")]
fn exit_notice(pid: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}
