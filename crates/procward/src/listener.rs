//! The socket of a process that serves for a long time: the daemon, or a host.
//!
//! Its files can be deleted under it. It notices that, and says when to make them again.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use procward_core::Moment;
use procward_sys::folder_watch::FolderWatch;
use procward_sys::machine::now;
use procward_sys::poll::Poll;

use crate::record::RepairTimer;

/// A socket that cannot accept, for want of descriptors, would wake us at once for ever.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Listener {
    socket: Option<UnixListener>,
    paused_until: Option<Moment>,
    folder_watch: Option<FolderWatch>,
    pub repair: RepairTimer,
}

impl Listener {
    /// Listens on this socket in place of any former one.
    pub fn open(&mut self, socket: UnixListener) {
        self.socket = Some(socket);
    }

    pub fn is_open(&self) -> bool {
        self.socket.is_some()
    }

    /// Has this process sent [`FolderWatch::SIGNAL`] when the folder changes.
    pub fn watch_folder(&mut self, folder: &Path) {
        self.folder_watch = FolderWatch::new(folder).ok();
    }

    /// Wakes `poll` when there may be a connection.
    pub fn watch<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        match self.paused_until {
            None => poll.read(key, self.socket.as_ref()),
            moment => poll.alarm(key, moment),
        }
    }

    /// The next connection, whoever has made it.
    pub fn accept(&mut self) -> Option<UnixStream> {
        self.paused_until = None;
        match self.socket.as_ref()?.accept() {
            Ok((socket, _)) => Some(socket),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            Err(_) => {
                self.paused_until = Some(now() + ACCEPT_PAUSE);
                None
            }
        }
    }

    /// Connections that were not accepted are reset, and their clients retry.
    pub fn close(&mut self) {
        *self = Self::default();
    }
}
