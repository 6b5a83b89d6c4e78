//! Terminals: the caller's, and those that we make.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use procward_core::process::Pid;
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, OptionalActions, Winsize};

use super::raw_pid;

/// Opens this process's controlling terminal.
pub fn controlling() -> io::Result<File> {
    File::open("/dev/tty")
}

/// The process group that has the terminal's foreground.
pub fn foreground(terminal: impl AsFd) -> Option<Pid> {
    // SAFETY: the descriptor is open. A group outside our namespace reads 0, which rustix forbids.
    Pid::new(unsafe { libc::tcgetpgrp(terminal.as_fd().as_raw_fd()) })
}

/// Gives the foreground to a process group.
pub fn set_foreground(terminal: impl AsFd, group: Pid) -> io::Result<()> {
    Ok(termios::tcsetpgrp(terminal, raw_pid(group))?)
}

/// Makes a pseudo-terminal and returns its master, which never blocks, and the program's side.
pub fn open_pty(columns: u16, rows: u16) -> io::Result<(File, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = rustix::pty::openpt(flags)?;
    rustix::pty::unlockpt(&master)?;
    let side = rustix::pty::ioctl_tiocgptpeer(&master, flags)?;
    let mut modes = termios::tcgetattr(&side)?;
    modes.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&side, OptionalActions::Now, &modes)?;
    resize(&master, columns, rows)?;
    super::descriptors::set_nonblocking(&master)?;
    Ok((master.into(), side))
}

/// Sets a terminal's size, which tells its foreground job.
pub fn resize(terminal: impl AsFd, columns: u16, rows: u16) -> io::Result<()> {
    let size = Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
    Ok(termios::tcsetwinsize(terminal, size)?)
}

/// A terminal's columns and rows.
pub fn size(terminal: impl AsFd) -> Option<(u16, u16)> {
    termios::tcgetwinsize(terminal).ok().map(|size| (size.ws_col, size.ws_row))
}

/// The modes of standard input's terminal, which are put back when this is dropped.
pub struct SavedModes(termios::Termios);

impl SavedModes {
    /// `None` if standard input is no terminal.
    pub fn now() -> Option<Self> {
        termios::tcgetattr(io::stdin()).ok().map(Self)
    }

    /// Passes every key and every byte of output through unchanged meanwhile.
    pub fn make_raw(&self) -> io::Result<()> {
        let mut raw = self.0.clone();
        raw.make_raw();
        Ok(termios::tcsetattr(io::stdin(), OptionalActions::Drain, &raw)?)
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &self.0);
    }
}
