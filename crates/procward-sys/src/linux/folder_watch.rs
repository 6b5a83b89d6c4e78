//! Being told when a folder's entries change.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use procward_core::process::Signal;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::{checked, this_process};

/// Sends [`FolderWatch::SIGNAL`] to this process at the next change, at least. Watch again after
/// each signal, and before looking.
pub struct FolderWatch(#[expect(dead_code, reason = "closing it ends the watch")] OwnedFd);

impl FolderWatch {
    /// Block it before watching.
    pub const SIGNAL: Signal = Signal::Io;

    /// Uses dnotify where the kernel has it: a user has only 128 inotify instances, which 128
    /// hosts would take from their editors.
    pub fn new(folder: &Path) -> io::Result<Self> {
        const CREATE_DELETE_RENAME: i32 = 0x04 | 0x08 | 0x10;
        let file = File::open(folder)?;
        // SAFETY: the descriptor is open, and the command takes an integer.
        if checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_NOTIFY, CREATE_DELETE_RENAME) })
            .is_ok()
        {
            return Ok(Self(file.into()));
        }
        let queue = inotify::init(CreateFlags::CLOEXEC)?;
        // SAFETY: the descriptor is open, and both commands take an integer.
        unsafe {
            checked(libc::fcntl(queue.as_raw_fd(), libc::F_SETOWN, this_process::pid().get()))?;
            checked(libc::fcntl(queue.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC))?;
        }
        inotify::add_watch(
            &queue,
            folder,
            WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE,
        )?;
        Ok(Self(queue))
    }
}
