//! The sessions that a daemon watches, whoever started them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use procward_core::process::Pinned;
use procward_core::wire::{Happening, Machine, Report, RunId, Started};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::handle::Handle;
use procward_sys::poll::Poll;
use procward_sys::roster::Roster;
use procward_sys::table::System;

use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::protocol::Event;
use crate::record::{Service, Store};
use crate::session::{self, Request};

pub struct Sessions {
    store: Store,
    machine: Machine,
    watched: BTreeMap<RunId, Watched>,
    /// The register's entries that need no second look.
    known: BTreeSet<String>,
    /// Sessions that came and went while a start may still be in flight.
    past: BTreeSet<RunId>,
    events: Vec<Event>,
    watch: Option<FolderWatch>,
    /// When the register had last changed, at the last scan.
    scanned: Option<SystemTime>,
    roster: Roster<Sign>,
}

/// What a host can wake the daemon with.
#[derive(Clone)]
pub enum Sign {
    News(RunId),
    Exit(RunId),
}

struct Watched {
    service: Service,
    /// Until it has exited.
    host: Option<Handle>,
    news: Option<Channel>,
    has_root_exited: bool,
}

impl Sessions {
    pub fn new(store: &Store, machine: Machine) -> Result<Self> {
        let (watched, known, past, events, watch, scanned) = Default::default();
        let (store, roster) = (store.clone(), Roster::new().context("watch the sessions")?);
        Ok(Self { store, machine, watched, known, past, events, watch, scanned, roster })
    }

    /// How many have a host, or are being finished.
    pub fn count(&self) -> usize {
        self.watched.len()
    }

    /// The watch misses a register that was deleted and made again, which this finds cheaply.
    pub fn scan_if_changed(&mut self) {
        if self.register_changed_at() != self.scanned {
            self.scan();
        }
    }

    fn register_changed_at(&self) -> Option<SystemTime> {
        self.store.services_folder().metadata().ok()?.modified().ok()
    }

    /// Takes up the hosts that have registered since the last scan.
    pub fn scan(&mut self) {
        self.watch = FolderWatch::new(&self.store.services_folder()).ok();
        self.scanned = self.register_changed_at();
        for service in self.store.services(|name| !self.known.contains(name)) {
            let Some(id) = service.session.clone().filter(|_| service.machine == self.machine)
            else {
                continue;
            };
            // A host that is dead already is left to the sweep.
            let table = System::default();
            let Some(host) = Pinned::find(&table, &service.identity)
                .ok()
                .and_then(|host| host.handle().try_clone().ok())
                .filter(|host| self.roster.add(Sign::Exit(id.clone()), host).is_ok())
            else {
                continue;
            };
            self.known.insert(service.name());
            self.events.push(Event { id: id.clone(), happening: Happening::Started });
            let news = session::call(&self.store, &id, &Request::Watch, None)
                .filter(|news| self.roster.add(Sign::News(id.clone()), news).is_ok());
            self.watched
                .insert(id, Watched { service, host: Some(host), news, has_root_exited: false });
        }
    }

    /// Tells of a session that was over before any scan saw it.
    pub fn note_start(&mut self, Started { id, created, .. }: &Started) {
        if !self.watched.contains_key(id) {
            self.scan();
        }
        if *created && !self.watched.contains_key(id) && !self.past.contains(id) {
            self.events.push(Event { id: id.clone(), happening: Happening::Started });
            self.tell_end(id, false, self.store.load_finished(id).map(|finished| finished.report));
        }
    }

    pub fn forget_past(&mut self) {
        self.past.clear();
    }

    pub fn watch<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        poll.read(key, Some(&self.roster));
    }

    pub fn signs(&self) -> Vec<Sign> {
        self.roster.ready()
    }

    pub fn hear(&mut self, id: &RunId) {
        /// A host that has more to say gets another turn.
        const MOST_AT_ONCE: usize = 4096;
        let Some(watched) = self.watched.get_mut(id) else { return };
        let Some(news) = &mut watched.news else { return };
        for happening in std::iter::from_fn(|| news.receive()).take(MOST_AT_ONCE) {
            watched.has_root_exited |= matches!(happening, Happening::RootExited { .. });
            self.events.push(Event { id: id.clone(), happening });
        }
        if let Some(news) = watched.news.take_if(|news| news.is_closed()) {
            self.roster.remove(news);
        }
    }

    /// The session still counts until [`Self::finish`], since its keeper may be at work.
    pub fn lose_host(&mut self, id: &RunId) -> Option<Service> {
        self.hear(id);
        let watched = self.watched.get_mut(id)?;
        watched.host.take().into_iter().for_each(|host| self.roster.remove(host));
        watched.news.take().into_iter().for_each(|news| self.roster.remove(news));
        Some(watched.service.clone())
    }

    pub fn finish(&mut self, id: &RunId, report: Option<Report>) {
        if let Some(watched) = self.watched.remove(id) {
            self.known.remove(&watched.service.name());
            self.past.insert(id.clone());
            self.tell_end(id, watched.has_root_exited, report);
        }
    }

    fn tell_end(&mut self, id: &RunId, has_root_exited: bool, report: Option<Report>) {
        let Some(report) = report else { return };
        let exit = (!has_root_exited).then_some(Happening::RootExited { exit: report.exit });
        let happenings = exit.into_iter().chain([Happening::RunEmpty { report }]);
        self.events.extend(happenings.map(|happening| Event { id: id.clone(), happening }));
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}
