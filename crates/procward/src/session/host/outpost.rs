//! A host's files in the runtime folder, which it makes again when they are deleted.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use procward_core::wire::{Error, ErrorKind, Record, RunId};
use procward_sys::files;
use procward_sys::folder_watch::FolderWatch;
use procward_sys::socket::{Peer, Published};

use crate::error::{Context, Result, socket_refused};
use crate::record::{Service, Store};

pub struct Outpost {
    store: Store,
    id: RunId,
    /// Once the session has started.
    service: Option<Service>,
    folder: PathBuf,
    pub(super) listener: Option<UnixListener>,
    socket: Option<Published>,
    watch: Option<FolderWatch>,
    /// Where the session's `SSH_AUTH_SOCK` leads.
    agent: Option<PathBuf>,
}

impl Outpost {
    /// Listens before the session is on record, so that whoever finds it there can reach it.
    pub fn listen(store: &Store, id: &RunId, agent: Option<PathBuf>) -> Result<Self> {
        let mut outpost = Self {
            store: store.clone(),
            id: id.clone(),
            service: None,
            folder: store.session_folder(id),
            listener: None,
            socket: None,
            watch: None,
            agent,
        };
        outpost.restore().inspect_err(|_| outpost.close())?;
        Ok(outpost)
    }

    /// Finds out whether a host could listen here, and be connected to.
    pub fn try_out(store: &Store) -> Result<()> {
        let path = store.runtime_folder("sessions")?.join(format!(".{}", crate::random_secret()?));
        let (_listener, socket) =
            Published::listen(&path).map_err(|cause| cannot_listen(&path, cause))?;
        let connected = procward_sys::socket::connect(&path);
        socket.withdraw();
        connected.map(drop).map_err(|cause| cannot_listen(&path, cause))
    }

    /// Makes the host known to the daemon, and a member of no run.
    pub fn register(&mut self, record: &Record) -> Result<()> {
        let me = record.front.unwrap_or(record.keeper);
        self.service = Some(Service::new(record.machine.clone(), me, Some(record.id.clone())));
        self.restore()
    }

    /// The link that a session gets as its `SSH_AUTH_SOCK`.
    pub fn agent_link(store: &Store, id: &RunId) -> PathBuf {
        store.session_folder(id).join("agent")
    }

    /// Makes whatever is missing. The entry in the register comes last, as it announces the rest.
    pub(super) fn restore(&mut self) -> Result<()> {
        self.store.runtime_folder("sessions")?;
        files::ensure_private_folder(&self.folder).context_at("use the folder", &self.folder)?;
        if !self.socket.as_ref().is_some_and(Published::is_ours) {
            let path = self.folder.join("socket");
            let _ = std::fs::remove_file(&path);
            let (listener, socket) =
                Published::listen(&path).map_err(|cause| cannot_listen(&path, cause))?;
            (self.listener, self.socket) = (Some(listener), Some(socket));
        }
        let link = self.folder.join("agent");
        if let Some(agent) =
            self.agent.as_ref().filter(|agent| link.read_link().ok().as_ref() != Some(agent))
        {
            files::relink(&link, agent).context_at("make the link", &link)?;
        }
        // Until then, the watch's signal is not blocked.
        let Some(service) = &self.service else { return Ok(()) };
        self.watch = FolderWatch::new(&self.folder).ok();
        self.store.register(service)
    }

    /// Whether a deletion came before the watch did.
    pub(super) fn is_whole(&self) -> bool {
        self.socket.as_ref().is_some_and(Published::is_ours)
    }

    pub(super) fn redirect_agent(&mut self, agent: &Path) {
        // Resolving it keeps two sessions from pointing at each other.
        if let (Some(current), Ok(agent)) = (&mut self.agent, agent.canonicalize()) {
            *current = agent;
            let _ = self.restore();
        }
    }

    /// The next connection of our own user. It fails when there is no descriptor for one.
    pub(super) fn accept(&self) -> io::Result<Option<UnixStream>> {
        let Some(listener) = &self.listener else { return Ok(None) };
        loop {
            match listener.accept() {
                Ok((socket, _)) if Peer::of(&socket).is_ok_and(|peer| peer.is_same_user()) => {
                    return Ok(Some(socket));
                }
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    pub fn close(&mut self) {
        self.watch = None;
        if let Some(service) = self.service.take() {
            self.store.unregister(&service);
        }
        self.leave_to_daemon();
    }

    /// Leaves the entry in the register, from which a daemon learns of a session that it missed.
    pub(super) fn leave_to_daemon(&mut self) {
        (self.watch, self.listener) = (None, None);
        self.store.remove_session_folder(&self.id);
    }
}

fn cannot_listen(path: &Path, cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::PermissionDenied {
        return socket_refused("listen for a session's clients", &cause);
    }
    ErrorKind::Failed.because(format!("cannot listen at {}: {cause}", path.display()))
}
