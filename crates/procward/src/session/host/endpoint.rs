//! A host's files in the runtime folder, which it makes again when they are deleted.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use procward_core::wire::{Error, ErrorKind, Record, RunId};
use procward_sys::files;

use procward_sys::socket::{Peer, Published};

use crate::error::{Context, Result, socket_refused};
use crate::listener::Listener;
use crate::record::{Service, Store};

pub struct HostEndpoint {
    store: Store,
    id: RunId,
    /// Once the session has started.
    service: Option<Service>,
    folder: PathBuf,
    pub(super) listener: Listener,
    socket: Option<Published>,
    /// Where the session's `SSH_AUTH_SOCK` leads.
    agent: Option<PathBuf>,
}

impl HostEndpoint {
    /// Listens before the session is on record, so that whoever finds it there can reach it.
    pub fn listen(store: &Store, id: &RunId, agent: Option<PathBuf>) -> Result<Self> {
        let mut endpoint = Self {
            store: store.clone(),
            id: id.clone(),
            service: None,
            folder: store.session_folder(id),
            listener: Listener::default(),
            socket: None,
            agent,
        };
        endpoint.restore().inspect_err(|_| endpoint.close())?;
        Ok(endpoint)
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
    fn restore(&mut self) -> Result<()> {
        self.store.runtime_folder("sessions")?;
        files::ensure_private_folder(&self.folder).context_at("use the folder", &self.folder)?;
        if !self.has_socket() {
            let path = self.folder.join("socket");
            let _ = std::fs::remove_file(&path);
            let (listener, socket) =
                Published::listen(&path).map_err(|cause| cannot_listen(&path, cause))?;
            self.listener.open(listener);
            self.socket = Some(socket);
        }
        let link = self.folder.join("agent");
        if let Some(agent) =
            self.agent.as_ref().filter(|agent| link.read_link().ok().as_ref() != Some(agent))
        {
            files::relink(&link, agent).context_at("make the link", &link)?;
        }
        // Until then, the watch's signal is not blocked.
        let Some(service) = &self.service else { return Ok(()) };
        self.listener.watch_folder(&self.folder);
        self.store.register(service)
    }

    pub(super) fn repair(&mut self) {
        // A deletion can come before the watch does.
        if self.restore().is_err() || !self.has_socket() {
            self.listener.repair.schedule_retry();
        }
    }

    fn has_socket(&self) -> bool {
        self.socket.as_ref().is_some_and(Published::is_ours)
    }

    pub(super) fn redirect_agent(&mut self, agent: &Path) {
        // Resolving it keeps two sessions from pointing at each other.
        if let (Some(current), Ok(agent)) = (&mut self.agent, agent.canonicalize()) {
            *current = agent;
            let _ = self.restore();
        }
    }

    /// The next connection of our own user.
    pub(super) fn accept(&mut self) -> Option<UnixStream> {
        loop {
            let socket = self.listener.accept()?;
            if Peer::of(&socket).is_ok_and(|peer| peer.is_same_user()) {
                return Some(socket);
            }
        }
    }

    pub fn close(&mut self) {
        if let Some(service) = self.service.take() {
            self.store.unregister(&service);
        }
        self.leave_to_daemon();
    }

    /// Leaves the entry in the register, from which a daemon learns of a session that it missed.
    pub(super) fn leave_to_daemon(&mut self) {
        self.listener.close();
        self.store.remove_session_folder(&self.id);
    }
}

fn cannot_listen(path: &Path, cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::PermissionDenied {
        return socket_refused("listen for a session's clients", &cause);
    }
    ErrorKind::Failed.because(format!("cannot listen at {}: {cause}", path.display()))
}
