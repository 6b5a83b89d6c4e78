//! The front of a session: one thread and one poll over its terminal, its keeper and its clients.

mod console;
mod endpoint;
mod jobs;
mod requests;
mod start;
mod usage;
mod viewer;

use std::os::fd::AsFd;
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::Signal;
use procward_core::wire::{EndedBy, Frame, Happening, Notice, Order, Phase, Report, Size};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll};
use procward_sys::this_process;

use super::Archive;
use super::shell::Root;
use crate::channel::{Channel, encode};
use crate::chore;
use crate::feed::Feed;
use crate::placement::Placement;
use crate::record::{BoundClaim, Store};
use crate::run::Front;
pub use console::Console;
pub use endpoint::HostEndpoint;
use jobs::Jobs;
use requests::Connection;
pub use start::{Opening, serve};
use viewer::Viewer;

/// How long after the last activity the host takes stock. It then sleeps until there is more.
const SETTLE_AFTER: Duration = Duration::from_millis(50);
/// How long clients get for the last output. A slower one reads the rest from the log.
const PARTING_TIMEOUT: Duration = Duration::from_millis(500);
/// Empties the largest pipe, and still ends when a spared process goes on writing.
const FINAL_READS: usize = 64;
/// A daemon that has this much unread is told nothing more until it catches up.
const WATCHER_BACKLOG: usize = 64 << 10;

pub struct Host {
    store: Store,
    front: Front,
    console: Console,
    endpoint: HostEndpoint,
    root: Root,
    callers: Vec<Connection>,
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
    /// The size at which the log is replayed if this host is killed.
    archived_size: Size,
    /// Whether admission is closed.
    is_ending: bool,
    jobs: Jobs,
    /// Whether a daemon has taken the session up.
    was_watched: bool,
    /// The rest of a capture's input.
    feed: Option<Feed>,
    /// The capture's client, until it has taken its result.
    launcher: Option<Channel>,
    _placement: Placement,
}

#[derive(Clone, Copy, PartialEq)]
enum Wake {
    Viewer(usize),
    Console,
    Listener,
    Connection,
    Watcher,
    Front,
    Job,
    Capture,
}

impl Host {
    /// The host of a run that has started.
    pub fn new(
        store: &Store,
        front: Front,
        console: Console,
        endpoint: HostEndpoint,
        placement: Placement,
    ) -> Self {
        let host = Self {
            store: store.clone(),
            front,
            archived_size: console.size,
            console,
            endpoint,
            root: Root::Program,
            callers: Vec::new(),
            viewers: Vec::new(),
            watchers: Vec::new(),
            claims: Vec::new(),
            news: Vec::new(),
            folder: None,
            cpu: (None, now()),
            settled: None,
            is_ending: false,
            jobs: Jobs::default(),
            was_watched: false,
            feed: None,
            launcher: None,
            _placement: placement,
        };
        // A full disk costs the log, not the session.
        let _ = host.archive().save(store);
        host
    }

    /// Goes on feeding what began as a capture.
    pub fn with_feed(self, feed: Feed) -> Self {
        Self { feed: Some(feed), ..self }
    }

    /// Hangs up on a capture's client once that has taken what it was sent.
    pub fn with_launcher(self, launcher: Channel) -> Self {
        Self { launcher: Some(launcher), ..self }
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
                    // What is left of the jobs is taken up when things have settled.
                    Wake::Job => self.jobs.note_end(),
                    Wake::Connection | Wake::Watcher | Wake::Front | Wake::Capture => {}
                }
            }
            self.viewers.retain(|viewer| !viewer.is_gone);
            self.keep_time();
            self.wind_up_capture();
            self.serve_callers(
                wakes.contains(&Wake::Connection) || wakes.contains(&Wake::Listener),
            );
            if std::mem::replace(&mut self.archived_size, self.console.size) != self.console.size {
                let _ = self.archive().save(&self.store);
            }
            for viewer in &mut self.viewers {
                viewer.advance(&self.console);
            }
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
        self.endpoint.listener.watch(&mut poll, Wake::Listener);
        self.jobs.watch(&mut poll, Wake::Job);
        if let Some(feed) = &self.feed {
            feed.watch(&mut poll, Wake::Capture);
        }
        if let Some(launcher) = &self.launcher {
            poll.add(Wake::Capture, launcher.as_fd(), Interest::Write);
        }
        for caller in &self.callers {
            caller.channel.watch(&mut poll, Wake::Connection);
        }
        for watcher in &self.watchers {
            watcher.watch(&mut poll, Wake::Watcher);
        }
        self.front.watch(&mut poll, Wake::Front);
        poll.wait(
            self.settle_at().into_iter().chain(self.endpoint.listener.repair.deadline()).min(),
        )
    }

    fn settle_at(&self) -> Option<Moment> {
        let last_active = self.last_active();
        (self.settled != Some(last_active)).then(|| last_active + SETTLE_AFTER)
    }

    fn keep_time(&mut self) {
        if self.settle_at().is_some_and(|moment| now() >= moment) {
            self.settled = Some(self.last_active());
            self.take_stock();
        }
        if self.endpoint.listener.repair.take_due() {
            self.front.ask_for_repair();
            self.endpoint.repair();
        }
    }

    fn wind_up_capture(&mut self) {
        if let Some(feed) = &mut self.feed {
            feed.advance(&mut self.front);
        }
        self.feed.take_if(|feed| feed.is_done());
        if let Some(launcher) = &mut self.launcher {
            launcher.flush();
        }
        if let Some(launcher) = self.launcher.take_if(|launcher| launcher.backlog() == 0) {
            launcher.hang_up();
        }
    }

    /// Returns the report once the run is over.
    fn attend_front(&mut self) -> Option<Report> {
        while let Some(received) = self.front.next_signal() {
            match received.signal {
                Signal::Term => {
                    self.is_ending = true;
                    self.front.pass_on_term(received.source);
                }
                FolderWatch::SIGNAL => self.endpoint.listener.repair.schedule(),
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
            let listening =
                self.watchers.iter_mut().filter(|watcher| watcher.backlog() < WATCHER_BACKLOG);
            listening.for_each(|watcher| watcher.send(&happening));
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
        for _ in 0..FINAL_READS {
            if !self.console.read(&mut self.news) {
                break;
            }
        }
        self.tell_watchers(false);
        self.serve_callers(true);
        let mut archive = self.archive();
        archive.report = Some(report.clone());
        archive.log_end = self.console.log.end();
        archive.save_last(&self.store, &self.console.screen, &mut self.console.log);
        let (deadline, exit) = (now() + PARTING_TIMEOUT, Frame::Exit(encode(report)));
        while !self.viewers.is_empty() && now() < deadline {
            self.viewers.retain_mut(|viewer| {
                viewer.listen(&mut self.console);
                viewer.part(&self.console, &exit);
                !viewer.is_gone
            });
            let mut poll = Poll::default();
            for viewer in &self.viewers {
                viewer.watch(&mut poll, (), &self.console);
            }
            poll.wait(Some(if self.viewers.is_empty() { now() } else { deadline }));
        }
        if let Some(launcher) = &mut self.launcher {
            launcher.flush_until(Some(deadline));
        }
        if self.was_watched || !self.store.may_have_daemon() {
            self.endpoint.close();
        } else {
            self.endpoint.leave_to_daemon();
        }
        if !report.cleanup.spared.is_empty() {
            self.feed = None;
            // Without it, their writes fail as they would on any closed terminal.
            let _ = chore::drain(&self.store, self.console.into_outputs());
        }
    }
}
