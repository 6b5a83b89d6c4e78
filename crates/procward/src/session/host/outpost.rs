//! A host's files in the runtime folder, which it makes again when they are deleted.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use procward_core::wire::{Record, RunId};
use procward_sys::files;
use procward_sys::folder_watch::FolderWatch;
use procward_sys::socket::{Peer, Published};

use crate::error::{Context, Result};
use crate::record::{Service, Store};

pub struct Outpost {
    store: Store,
    service: Service,
    folder: PathBuf,
    pub(super) listener: Option<UnixListener>,
    socket: Option<Published>,
    watch: Option<FolderWatch>,
    /// Where the session's `SSH_AUTH_SOCK` leads.
    agent: Option<PathBuf>,
}

impl Outpost {
    /// Makes the host reachable, and a member of no run.
    pub fn open(store: &Store, record: &Record, agent: Option<PathBuf>) -> Result<Self> {
        let me = record.front.unwrap_or(record.keeper);
        let mut outpost = Self {
            store: store.clone(),
            service: Service::new(record.machine.clone(), me, Some(record.id.clone())),
            folder: store.session_folder(&record.id),
            listener: None,
            socket: None,
            watch: None,
            agent,
        };
        outpost.restore().inspect_err(|_| outpost.close())?;
        Ok(outpost)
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
            let (listener, socket) = Published::listen(&path).context_at("listen at", &path)?;
            (self.listener, self.socket) = (Some(listener), Some(socket));
        }
        let link = self.folder.join("agent");
        if let Some(agent) =
            self.agent.as_ref().filter(|agent| link.read_link().ok().as_ref() != Some(agent))
        {
            files::relink(&link, agent).context_at("make the link", &link)?;
        }
        self.watch = FolderWatch::new(&self.folder).ok();
        self.store.register(&self.service)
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

    /// The next connection of our own user.
    pub(super) fn accept(&self) -> Option<UnixStream> {
        let mut connections = std::iter::from_fn(|| Some(self.listener.as_ref()?.accept().ok()?.0));
        connections.find(|socket| Peer::of(socket).is_ok_and(|peer| peer.is_same_user()))
    }

    pub(super) fn close(&mut self) {
        (self.watch, self.listener) = (None, None);
        self.store.unregister(&self.service);
    }
}
