//! Waking a stopped process when another one exits, however that exits.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use procward_core::process::Pid;
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};

/// The `libc` crate lacks it.
const F_SETSIG: libc::c_int = 10;

/// The reading end of a pipe that carries nothing. It is cut when its [`Anchor`] is closed.
pub struct Lifeline(OwnedFd);

/// The writing end.
pub struct Anchor {
    _held: OwnedFd,
}

impl Lifeline {
    /// Makes both ends.
    pub fn new() -> io::Result<(Self, Anchor)> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        Ok((Self(reader), Anchor { _held: writer }))
    }

    /// From now on, the cut sends CONT to the process that has this PID now.
    pub fn wake_when_cut(&self, sleeper: Pid) {
        let fd = self.0.as_raw_fd();
        // SAFETY: the descriptor is open, and none of these commands takes a pointer.
        unsafe {
            // Without this one the signal would be SIGIO.
            if libc::fcntl(fd, F_SETSIG, libc::SIGCONT) == 0 {
                libc::fcntl(fd, libc::F_SETOWN, sleeper.get());
                libc::fcntl(fd, libc::F_SETFL, libc::O_NONBLOCK | libc::O_ASYNC);
            }
        }
    }

    /// Whether the anchor is still open.
    pub fn holds(&self) -> bool {
        rustix::io::read(&self.0, &mut [0]) == Err(Errno::AGAIN)
    }
}
