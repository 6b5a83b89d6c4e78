//! The front of a session: one thread and one poll over its terminal, its keeper and its clients.

mod console;
mod outpost;
mod requests;
mod start;
mod usage;
mod viewer;

use std::time::Duration;

use procward_core::Moment;
use procward_core::process::Signal;
use procward_core::wire::{EndedBy, Frame, Happening, Notice, Order, Phase, Report, Size};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::this_process;

use super::Archive;
use super::shell::Root;
use crate::channel::{Channel, encode};
use crate::record::{BoundClaim, Store};
use crate::run::Front;
pub use console::Console;
pub use outpost::Outpost;
use requests::Caller;
pub use start::{Opening, id_for, serve};
use viewer::Viewer;

/// How long after the last activity the host takes stock. It then sleeps until there is more.
const SETTLE_AFTER: Duration = Duration::from_millis(50);
/// Lets an `rm -r` finish before what it deleted is made again.
const REPAIR_AFTER: Duration = Duration::from_millis(100);
const REPAIR_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// How long clients get for the last output. A slower one reads the rest from the log.
const PARTING_PATIENCE: Duration = Duration::from_millis(500);
/// Empties the largest pipe, and still ends when a spared process goes on writing.
const FINAL_READS: usize = 64;
/// A daemon that has this much unread is told nothing more until it catches up.
const WATCHER_BACKLOG: usize = 64 << 10;

pub struct Host {
    store: Store,
    front: Front,
    console: Console,
    outpost: Outpost,
    root: Root,
    callers: Vec<Caller>,
    viewers: Vec<Viewer>,
    watchers: Vec<Channel>,
    claims: Vec<BoundClaim>,
    news: Vec<Happening>,
    /// The folder that watchers were last told of.
    folder: Option<String>,
    /// The root's processor time, and since when it has been that.
    cpu: (Option<u64>, Moment),
    /// The activity of which stock was last taken.
    settled: Option<Moment>,
    repair_at: Option<Moment>,
    /// The size at which the log is replayed if this host is killed.
    archived_size: Size,
    /// Whether admission is closed.
    is_ending: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Wake {
    Viewer(usize),
    Console,
    Listener,
    Caller,
    Watcher,
    Front,
}

impl Host {
    /// The host of a run that has started.
    pub fn new(store: &Store, front: Front, console: Console, outpost: Outpost) -> Self {
        let host = Self {
            store: store.clone(),
            front,
            archived_size: console.size,
            console,
            outpost,
            root: Root::Program,
            callers: Vec::new(),
            viewers: Vec::new(),
            watchers: Vec::new(),
            claims: Vec::new(),
            news: Vec::new(),
            folder: None,
            cpu: (None, now()),
            settled: None,
            repair_at: None,
            is_ending: false,
        };
        // A full disk costs the log, not the session.
        let _ = host.archive().save(store);
        host
    }

    /// Serves the session until it is over.
    pub fn serve(mut self) {
        this_process::set_title(&format!("host:{}", self.front.record.id));
        this_process::raise_descriptor_limit();
        let _ = std::env::set_current_dir("/");
        let mut wakes = vec![Wake::Front];
        let report = loop {
            // The keyboard comes first, so that Ctrl-C gets through a flood.
            for &wake in &wakes {
                match wake {
                    Wake::Viewer(index) => self.viewers[index].listen(&mut self.console),
                    Wake::Console => _ = self.console.read(&mut self.news),
                    Wake::Listener => self.accept_callers(),
                    Wake::Caller | Wake::Watcher | Wake::Front => {}
                }
            }
            self.viewers.retain(|viewer| !viewer.is_gone);
            self.keep_time();
            self.serve_callers(wakes.contains(&Wake::Caller) || wakes.contains(&Wake::Listener));
            if std::mem::replace(&mut self.archived_size, self.console.size) != self.console.size {
                let _ = self.archive().save(&self.store);
            }
            self.viewers.iter_mut().for_each(|viewer| viewer.advance(&self.console));
            let report = wakes.contains(&Wake::Front).then(|| self.attend_front()).flatten();
            self.console.log.flush();
            self.tell_watchers(wakes.contains(&Wake::Watcher));
            match report {
                Some(report) => break report,
                None => wakes = self.wait(),
            }
        };
        self.part(&report);
    }

    fn wait(&self) -> Vec<Wake> {
        let mut poll = Poll::default();
        for (index, viewer) in self.viewers.iter().enumerate() {
            viewer.watch(&mut poll, Wake::Viewer(index), &self.console);
        }
        self.console.watch(&mut poll, Wake::Console);
        poll.read(Wake::Listener, self.outpost.listener.as_ref());
        self.callers.iter().for_each(|caller| caller.channel.watch(&mut poll, Wake::Caller));
        self.watchers.iter().for_each(|watcher| watcher.watch(&mut poll, Wake::Watcher));
        self.front.watch(&mut poll, Wake::Front);
        poll.wait(self.settle_at().into_iter().chain(self.repair_at).min())
    }

    fn settle_at(&self) -> Option<Moment> {
        let last_active = self.console.last_active;
        (self.settled != Some(last_active)).then(|| last_active + SETTLE_AFTER)
    }

    fn keep_time(&mut self) {
        if self.settle_at().is_some_and(|moment| now() >= moment) {
            self.settled = Some(self.console.last_active);
            self.take_stock();
        }
        if self.repair_at.take_if(|moment| now() >= *moment).is_some() {
            self.repair();
        }
    }

    fn repair(&mut self) {
        let record = &self.front.record;
        // The keeper removes the record of a run that is ending, and that must stay removed.
        let is_missing =
            !self.is_ending && record.exit.is_none() && self.store.load(&record.id).is_none();
        let saved = if is_missing { self.store.save(record) } else { Ok(()) };
        if saved.and_then(|()| self.outpost.restore()).is_err() || !self.outpost.is_whole() {
            self.repair_at = Some(now() + REPAIR_AGAIN_AFTER);
        }
    }

    /// Returns the report once the run is over.
    fn attend_front(&mut self) -> Option<Report> {
        while let Some(received) = self.front.next_signal() {
            match received.signal {
                Signal::Term => self.end(),
                FolderWatch::SIGNAL => self.repair_at = Some(now() + REPAIR_AFTER),
                _ => {}
            }
        }
        while let Some(notice) = self.front.next_notice() {
            match notice {
                Notice::RootExited(exit) => self.news.push(Happening::RootExited { exit }),
                Notice::Finished(outcome) => return Some(outcome.report),
                _ => self.is_ending |= self.front.record.phase != Phase::Running,
            }
        }
        None
    }

    fn end(&mut self) {
        self.is_ending = true;
        self.front.order(Order::End(EndedBy::Stop));
    }

    fn tell_watchers(&mut self, has_woken: bool) {
        for happening in std::mem::take(&mut self.news) {
            let heeding =
                self.watchers.iter_mut().filter(|watcher| watcher.backlog() < WATCHER_BACKLOG);
            heeding.for_each(|watcher| watcher.send(&happening));
        }
        if has_woken {
            self.watchers.retain_mut(|watcher| {
                watcher.flush();
                watcher.receive_line().is_none() && !watcher.is_closed()
            });
        }
    }

    fn archive(&self) -> Archive {
        let mut archive = Archive::new(
            &self.store,
            self.front.record.clone(),
            self.console.size,
            self.console.history,
        );
        archive.sent_at = self.console.sent_at;
        archive
    }

    /// Stores the last screen, and gives clients the last output and then the exit.
    fn part(mut self, report: &Report) {
        (0..FINAL_READS).take_while(|_| self.console.read(&mut self.news)).for_each(drop);
        self.tell_watchers(false);
        self.serve_callers(true);
        self.console.log.flush();
        let archive = self.archive();
        if archive.save(&self.store).is_ok() {
            archive.save_screen(&self.store, &self.console.screen);
        }
        let (deadline, exit) = (now() + PARTING_PATIENCE, Frame::Exit(encode(report)));
        while !self.viewers.is_empty() && now() < deadline {
            self.viewers.retain_mut(|viewer| {
                viewer.listen(&mut self.console);
                viewer.part(&self.console, &exit);
                !viewer.is_gone
            });
            let mut poll = Poll::default();
            self.viewers.iter().for_each(|viewer| viewer.watch(&mut poll, (), &self.console));
            poll.wait(Some(if self.viewers.is_empty() { now() } else { deadline }));
        }
        self.outpost.close();
    }
}
