//! A daemon's place on the machine: its identity, its files, and the other generations.

use procward_core::wire::{DAEMON_NAME, ErrorKind, Machine};
use procward_sys::table::System;
use procward_sys::{cgroup, socket, this_process};

use crate::error::{Context, Result};
use crate::listener::Listener;
use crate::protocol::endpoint::{Endpoint, Files, Incumbent, Registration};
use crate::protocol::{Build, DaemonIdentity};
use crate::record::{Service, Store, identify};
use crate::{placement, run};

pub struct DaemonEndpoint {
    endpoint: Endpoint,
    registration: Registration,
    service: Service,
    token: String,
    /// Open while the endpoint is ours.
    pub listener: Listener,
    files: Files,
    is_succeeded: bool,
}

impl DaemonEndpoint {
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
            listener: Listener::default(),
            files: Files::default(),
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
        let (socket, files) = self.endpoint.publish(&self.registration, &self.token)?;
        self.listener.open(socket);
        self.files = files;
        self.look_around();
        Ok(())
    }

    /// Called when the folder of daemons may have changed.
    pub fn look_around(&mut self) {
        if !self.listener.is_open() {
            return;
        }
        self.listener.watch_folder(&self.endpoint.folder());
        if !self.files.are_whole() {
            self.listener.repair.schedule();
        }
        let mut newer = Endpoint::all(&self.endpoint.store)
            .into_iter()
            .filter(|other| other.protocol > self.endpoint.protocol);
        self.is_succeeded =
            newer.any(|other| matches!(other.incumbent(self.machine()), Incumbent::Alive(_)));
    }

    /// Says whether it has made its files again.
    pub fn repair_if_due(&mut self) -> bool {
        if !self.listener.repair.take_due() {
            return false;
        }
        match self.publish() {
            Ok(()) => return true,
            Err(error) if error.kind == ErrorKind::NameTaken => {
                self.close();
                self.is_succeeded = true;
            }
            Err(_) => self.listener.repair.schedule_retry(),
        }
        false
    }

    /// Gives up the endpoint.
    pub fn close(&mut self) {
        self.files.withdraw();
        self.listener.close();
    }

    pub fn leave(&mut self) {
        self.close();
        self.endpoint.store.unregister(&self.service);
    }
}
