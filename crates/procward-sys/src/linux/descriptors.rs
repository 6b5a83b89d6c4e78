//! Descriptors that come from the caller or go to a child.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{FileType, Mode, OFlags};

use super::checked;

/// Whether `fd` is open and would survive an exec. All that Rust opens would not, so nothing in
/// this process owns such a descriptor.
fn is_inherited(fd: RawFd) -> bool {
    // SAFETY: reads the flags of a descriptor, or fails.
    unsafe { libc::fcntl(fd, libc::F_GETFD) == 0 }
}

/// Fills closed standard descriptors, so that no file of ours gets their numbers. The fillers
/// close on exec, so the command finds them as the caller left them.
pub(super) fn reserve_standard() {
    for _ in (0..3).filter(|fd| !is_inherited(*fd)) {
        std::mem::forget(rustix::fs::open(
            "/dev/null",
            OFlags::RDWR | OFlags::CLOEXEC,
            Mode::empty(),
        ));
    }
}

/// Whether to keep standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stderr {
    /// Messages still have to reach the caller.
    Keep,
    /// Nothing more will be said.
    Release,
}

/// Lets go of all that the caller passed, so that a pipe ends when the command closes it.
pub fn release_inherited(stderr: Stderr) {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > 2 && is_inherited(*fd)) {
        // SAFETY: nothing owns an inherited descriptor.
        unsafe { libc::close(fd) };
    }
    // Any harmless file will do to hold the numbers, and some containers have no `/dev/null`.
    let Ok(filler) =
        File::options().read(true).write(true).open("/dev/null").or_else(|_| File::open("/"))
    else {
        return;
    };
    let _ = rustix::stdio::dup2_stdin(&filler);
    let _ = rustix::stdio::dup2_stdout(&filler);
    if stderr == Stderr::Release {
        let _ = rustix::stdio::dup2_stderr(&filler);
    }
}

/// Takes ownership of a descriptor that the caller passed, and hides it from the command.
pub fn take_inherited(fd: RawFd) -> io::Result<OwnedFd> {
    if fd <= 2 || !is_inherited(fd) {
        return Err(io::Error::other(format!("descriptor {fd} was not passed to this process")));
    }
    // SAFETY: nothing owns an inherited descriptor, and the flag set next prevents a second taking.
    let owned = unsafe { OwnedFd::from_raw_fd(fd) };
    rustix::io::fcntl_setfd(&owned, rustix::io::FdFlags::CLOEXEC)?;
    Ok(owned)
}

/// Passes `fd` to the child of `command` and to no other, and returns its number there.
pub fn pass(command: &mut Command, fd: OwnedFd) -> io::Result<RawFd> {
    let fd = rustix::io::fcntl_dupfd_cloexec(fd, 3)?;
    let number = fd.as_raw_fd();
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe {
        command.pre_exec(move || checked(libc::fcntl(fd.as_raw_fd(), libc::F_SETFD, 0)).map(drop))
    };
    Ok(number)
}

/// Whether somebody can close the other end: it is a pipe, a socket or a terminal.
pub fn can_hang_up(fd: impl AsFd) -> bool {
    let kind = rustix::fs::fstat(&fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket)) || rustix::termios::isatty(fd)
}

/// Whether it is a pipe or a FIFO.
pub fn is_pipe(fd: impl AsFd) -> bool {
    rustix::fs::fstat(fd).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)
}

/// Makes reads and writes wait, as programs expect of their standard streams.
pub fn set_blocking(fd: impl AsFd) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(fd, false)?)
}

/// Makes reads and writes return instead of waiting.
pub fn set_nonblocking(fd: impl AsFd) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(fd, true)?)
}

/// Writes to a socket without waiting, and without SIGPIPE when the peer is gone. This is
/// `sendmsg`, because sandboxes without a network refuse `sendto`, even on a socket pair.
pub fn send(socket: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
    use rustix::net::{SendAncillaryBuffer, SendFlags, sendmsg};
    let flags = SendFlags::NOSIGNAL | SendFlags::DONTWAIT;
    Ok(sendmsg(socket, &[io::IoSlice::new(bytes)], &mut SendAncillaryBuffer::default(), flags)?)
}

/// Appends what a socket has, without waiting. Zero bytes mean its end.
pub fn receive(socket: impl AsFd, into: &mut Vec<u8>) -> io::Result<usize> {
    into.reserve(1024);
    let buffer = rustix::buffer::spare_capacity(into);
    Ok(rustix::net::recv(socket, buffer, rustix::net::RecvFlags::DONTWAIT)?.0)
}

/// Sends what a socket takes of `backlog` without waiting, and removes that. If the peer is gone,
/// all of it is dropped.
pub fn send_from(socket: impl AsFd, backlog: &mut Vec<u8>) {
    let mut sent = 0;
    while sent < backlog.len() {
        sent += match send(&socket, &backlog[sent..]) {
            Ok(count) => count,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) =>
            {
                break;
            }
            Err(_) => backlog.len() - sent,
        };
    }
    backlog.drain(..sent);
}
