//! A daemon's place on the machine: its identity, its files, and the other generations.

use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use procward_core::Moment;
use procward_core::wire::{DAEMON_NAME, ErrorKind, Machine};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::table::System;
use procward_sys::{cgroup, socket, this_process};

use crate::error::{Context, Result};
use crate::protocol::endpoint::{Endpoint, Files, Incumbent, Registration};
use crate::protocol::{Build, DaemonIdentity};
use crate::record::{Service, Store, identify};
use crate::{placement, run};

/// Lets an `rm -r` finish before what it deleted is made again.
const REPAIR_AFTER: Duration = Duration::from_millis(100);
const REPAIR_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// A listener that cannot accept, for want of descriptors, would wake us at once for ever.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Station {
    endpoint: Endpoint,
    registration: Registration,
    service: Service,
    token: String,
    /// While the endpoint is ours.
    listener: Option<UnixListener>,
    files: Files,
    watch: Option<FolderWatch>,
    repair_at: Option<Moment>,
    paused_until: Option<Moment>,
    is_succeeded: bool,
}

impl Station {
    /// Leaves every run, lease, session and unit that the launcher is in.
    pub fn establish(store: &Store, protocol: u32) -> Result<Self> {
        let (machine, process) = (identify()?, run::this_process(&System::default())?.identity);
        let service = Service::new(machine.clone(), process, None);
        let (nonce, token) = (crate::random_secret()?, crate::random_secret()?);
        let build = Build::of(this_process::own_executable())
            .ok_or_else(|| ErrorKind::Failed.because("cannot read our own binary"))?;
        store.register(&service)?;
        // A group leader in a shell stays where it is, and a registered service is moved by the keeper.
        let _ = (this_process::leave_session(), cgroup::leave_leases());
        placement::place_daemon(process.pid);
        this_process::set_title(DAEMON_NAME);
        std::env::set_current_dir("/").context("leave the caller's folder")?;
        Ok(Self {
            endpoint: Endpoint::for_us(store, protocol, &machine),
            registration: Registration::new(
                DaemonIdentity { protocol, process, nonce, build },
                machine,
            ),
            service,
            token,
            listener: None,
            files: Files::default(),
            watch: None,
            repair_at: None,
            paused_until: None,
            is_succeeded: false,
        })
    }

    pub fn identity(&self) -> &DaemonIdentity {
        &self.registration.identity
    }

    pub fn machine(&self) -> &Machine {
        &self.registration.machine
    }

    pub fn is_token(&self, token: &str) -> bool {
        socket::secrets_match(self.token.as_bytes(), token.trim_end().as_bytes())
    }

    /// Whether another daemon watches the sessions: one of a newer protocol, or at our endpoint.
    pub fn is_succeeded(&self) -> bool {
        self.is_succeeded
    }

    pub fn publish(&mut self) -> Result<()> {
        self.endpoint.store.register(&self.service)?;
        self.endpoint.store.advertise();
        self.files.withdraw();
        let (listener, files) = self.endpoint.publish(&self.registration, &self.token)?;
        (self.listener, self.files) = (Some(listener), files);
        self.look_around();
        Ok(())
    }

    /// Called when the folder of daemons may have changed.
    pub fn look_around(&mut self) {
        if self.listener.is_none() {
            return;
        }
        self.watch = FolderWatch::new(&self.endpoint.folder()).ok();
        if !self.files.are_whole() {
            self.repair_at = Some(now() + REPAIR_AFTER);
        }
        let mut newer = Endpoint::all(&self.endpoint.store)
            .into_iter()
            .filter(|other| other.protocol > self.endpoint.protocol);
        self.is_succeeded =
            newer.any(|other| matches!(other.incumbent(self.machine()), Incumbent::Alive(_)));
    }

    pub fn deadline(&self) -> Option<Moment> {
        self.repair_at.into_iter().chain(self.paused_until).min()
    }

    /// Says whether it has made its files again.
    pub fn keep_time(&mut self) -> bool {
        self.paused_until.take_if(|moment| now() >= *moment);
        if self.repair_at.take_if(|moment| now() >= *moment).is_none() {
            return false;
        }
        match self.publish() {
            Ok(()) => return true,
            Err(error) if error.kind == ErrorKind::NameTaken => {
                self.close();
                self.is_succeeded = true;
            }
            Err(_) => self.repair_at = Some(now() + REPAIR_AGAIN_AFTER),
        }
        false
    }

    pub fn watch<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        poll.read(key, self.listener.as_ref().filter(|_| self.paused_until.is_none()));
    }

    pub fn accept(&mut self) -> Option<UnixStream> {
        let accepted = self.listener.as_ref()?.accept();
        if accepted.as_ref().is_err_and(|error| error.kind() != std::io::ErrorKind::WouldBlock) {
            self.paused_until = Some(now() + ACCEPT_PAUSE);
        }
        accepted.ok().map(|(socket, _)| socket)
    }

    /// Gives up the endpoint. Connections that were not accepted are reset, and their clients retry.
    pub fn close(&mut self) {
        (self.watch, self.repair_at) = (None, None);
        self.files.withdraw();
        self.listener = None;
    }

    pub fn leave(&mut self) {
        self.close();
        self.endpoint.store.unregister(&self.service);
    }
}
