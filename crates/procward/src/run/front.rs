//! The keeper's parent. It speaks for the run, and ends it if the keeper dies.

use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::{Identity, Member, Pid, Pinned, Signal};
use procward_core::wire::{
    EndedBy, ErrorKind, Kind, Notice, Order, OsText, Phase, Record, RunId, Spec,
};
use procward_sys::cgroup::Lease;
use procward_sys::children::{self, Change, Children};
use procward_sys::lifeline::Lifeline;
use procward_sys::machine::now;
use procward_sys::poll::{self, Interest, Poll};
use procward_sys::procfs;
use procward_sys::signals::{self, Inbox, Inheritance, Received, Source};
use procward_sys::spawn::Stdio;
use procward_sys::table::System;

use super::keeper::{self, KeeperConfig, Listeners, Message};
use super::{Custody, Publications, prepare};
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{NameLock, Store, identify};

/// A stopped keeper keeps no deadline and hears no order, so it is continued after this long.
const LONGEST_KEEPER_STOP: Duration = Duration::from_secs(1);

/// How a front stands to its caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrontKind {
    /// It stands in for the command, and stops when that stops.
    Wrapper,
    /// It serves the command's input and output.
    Server,
    /// It serves a session's terminal.
    Host,
}

/// What a run needs besides its spec.
pub struct FrontConfig {
    pub kind: FrontKind,
    pub stdio: Stdio,
    /// Held until the record shows that the name is taken.
    pub name_lock: Option<NameLock>,
    /// A library's descriptor. The keeper speaks on it, so that it outlasts the front.
    pub control: Option<Channel>,
    pub enrolment: Option<Enrolment>,
}

impl FrontConfig {
    pub fn new(kind: FrontKind, stdio: Stdio, name_lock: Option<NameLock>) -> Self {
        Self { kind, stdio, name_lock, control: None, enrolment: None }
    }
}

/// What a session's record says that its spec does not.
pub struct Enrolment {
    pub id: RunId,
    pub key: Option<String>,
    /// The command as it was asked for, without what makes a shell mark its prompts.
    pub shown_command: Vec<String>,
}

pub struct Front {
    store: Store,
    pub record: Record,
    pub published: Publications,
    me: Identity,
    /// Whether everything below this process belongs to the run. Init and a process that had
    /// children before it executed procward have others there too.
    is_all_below_ours: bool,
    keeper: Pid,
    is_keeper_reaped: bool,
    /// When to continue the keeper, if it is stopped.
    continue_keeper_at: Option<Moment>,
    channel: Channel,
    /// The keeper holds its other end.
    lifeline: Lifeline,
    control: Option<Channel>,
    inbox: Inbox,
    notices: VecDeque<Notice>,
    is_over: bool,
}

impl Front {
    /// Forks the keeper, which starts the command. `own` is what only the front may hold, such as
    /// its ends of the command's pipes; it is dropped in the keeper and handed back here.
    pub fn start<T>(store: &Store, spec: &Spec, config: FrontConfig, own: T) -> Result<(Self, T)> {
        Self::start_publishing(store, spec, config, |_| Ok(own))
    }

    /// The same for a run with files of its own. `publish` makes them, and `own`, once no signal
    /// but KILL can cut the start short.
    pub fn start_publishing<T>(
        store: &Store,
        spec: &Spec,
        config: FrontConfig,
        publish: impl FnOnce(&mut Publications) -> Result<T>,
    ) -> Result<(Self, T)> {
        let FrontConfig { kind, stdio, name_lock, control, enrolment } = config;
        let machine = identify()?;
        let table = System::default();
        let me = prepare::this_process(&table)?;
        let mut prepared = prepare::prepare(spec, enrolment, machine, &me)?;
        let image = prepare::image(spec, &prepared.record)?;
        let inbox = Inbox::of_everything().context("receive signals")?;
        let mut published = Publications::default();
        let own = publish(&mut published)?;
        prepared.record.files = published.stamped();
        let is_all_below_ours = me.identity.pid != Pid::INIT && children::check() == Children::None;
        children::adopt_orphans().context("become a subreaper")?;
        let (ours, keepers) = UnixStream::pair().context("make a socket")?;
        let (lifeline, anchor) = Lifeline::new().context("make a pipe")?;
        let before_fork = now();
        let Some(keeper) = children::fork().context("start the keeper")? else {
            drop((ours, own));
            let signals =
                if kind == FrontKind::Wrapper { inbox.inheritance } else { Inheritance::FRESH };
            let config = KeeperConfig {
                policy: &spec.policy,
                kind,
                prepared,
                image,
                stdio,
                signals,
                name_lock,
                lifeline: (lifeline, anchor),
            };
            let listeners = Listeners { front: Channel::new(keepers), control };
            keeper::run(store, config, &me, inbox, listeners, published)
        };
        let mut channel = Channel::new(ours);
        // Done here, while the keeper is being scheduled and makes the root, these take no time.
        let mut record = prepared.record;
        channel.send(&make_lease(&record, keeper, before_fork));
        record.ancestors = prepare::ancestors_from(me.status.parent);
        channel.send(&record.ancestors);
        let front = Self {
            store: store.clone(),
            record,
            published,
            me: me.identity,
            is_all_below_ours,
            keeper,
            is_keeper_reaped: false,
            continue_keeper_at: None,
            channel,
            lifeline,
            control,
            inbox,
            notices: VecDeque::new(),
            is_over: false,
        };
        Ok((front, own))
    }

    pub fn order(&mut self, order: Order) {
        self.channel.send(&Message::Order(order));
        self.continue_keeper();
    }

    /// Tells the keeper that a session's host was sent TERM, and by whom.
    pub fn pass_on_term(&mut self, source: Source) {
        self.channel.send(&Message::HostGotTerm { by_system: keeper::is_from_system(source) });
        self.continue_keeper();
    }

    /// Has the keeper check its record, which may have been deleted.
    pub fn ask_for_repair(&mut self) {
        self.channel.send(&Message::CheckRecord);
    }

    fn continue_keeper(&mut self) {
        if self.continue_keeper_at.take().is_none() {
            return;
        }
        let table = System::default();
        if let (Ok(me), Ok(keeper)) =
            (prepare::this_process(&table), Pinned::new(&table, self.keeper))
            && let Some(keeper) = Member::kin(&table, &me, &keeper)
        {
            // One that has died meanwhile shows at the next wait.
            let _ = keeper.signal(&table, &[Signal::Cont]);
        }
    }

    /// Stops this process until it is continued or the keeper is gone. Any news since the last
    /// notice means that the reason to stop has passed.
    pub fn suspend(&mut self, signal: Signal) {
        self.lifeline.wake_when_cut(self.me.pid);
        signals::stop_self(signal, || !self.has_news() && self.lifeline.holds());
    }

    /// Wakes `poll` when there may be a signal or a notice. Take all of both before waiting.
    pub fn watch<'a, K: Copy>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        poll.read(key, Some(&self.inbox));
        self.channel.watch(poll, key);
        poll.alarm(key, self.continue_keeper_at);
    }

    /// The same for signals alone, once the run is over.
    pub fn watch_signals<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: K) {
        poll.read(key, Some(&self.inbox));
    }

    /// The next signal that is not procward's own business.
    pub fn next_signal(&mut self) -> Option<Received> {
        if self.continue_keeper_at.is_some_and(|moment| now() >= moment) {
            self.continue_keeper();
        }
        loop {
            let received = self.inbox.receive()?;
            let is_internal = [self.keeper, self.me.pid]
                .iter()
                .any(|pid| received.source == Source::Process(Some(*pid)));
            if received.signal == Signal::Chld {
                self.reap();
            } else if !is_internal {
                return Some(received);
            }
        }
    }

    /// The next news of the run. The last is `Finished`, `Released` or, before there is a root,
    /// `Failed`. If the keeper has died, this ends the run before it returns.
    pub fn next_notice(&mut self) -> Option<Notice> {
        if !self.has_news() && self.channel.is_closed() && !self.is_over {
            self.take_over();
        }
        let notice = self.notices.pop_front()?;
        if matches!(notice, Notice::Finished(_)) {
            self.await_keeper();
        }
        Some(notice)
    }

    /// Whether [`Self::next_notice`] has something from the keeper.
    pub fn has_news(&mut self) -> bool {
        self.channel.flush();
        while let Some(notice) = self.channel.receive() {
            match &notice {
                Notice::Forked { keeper, root, lease } => {
                    self.record.keeper = *keeper;
                    self.record.root = Some(*root);
                    self.record.lease.clone_from(lease);
                }
                Notice::Promoted => self.record.kind = Kind::Session,
                Notice::RootExited(exit) => self.record.exit = Some(*exit),
                Notice::Stopping(reason) => self.record.phase = Phase::Stopping(*reason),
                Notice::Failed(_) => self.is_over = self.record.root.is_none(),
                Notice::Finished(_) | Notice::Released(_) => self.is_over = true,
                _ => {}
            }
            self.notices.push_back(notice);
        }
        !self.notices.is_empty()
    }

    /// Whether the last notice has been taken.
    pub fn is_over(&self) -> bool {
        self.is_over && self.notices.is_empty()
    }

    fn reap(&mut self) -> Children {
        // The keeper's last words name the root, and they came before its death handed that over.
        let mut exits = Vec::new();
        let children = children::reap(|pid, change| {
            if pid == self.keeper {
                let is_stopped = matches!(change, Change::Stopped(_));
                self.continue_keeper_at = is_stopped.then(|| now() + LONGEST_KEEPER_STOP);
            }
            if let Change::Exited(exit) = change {
                exits.push((pid, exit));
            }
        });
        self.has_news();
        for (pid, exit) in exits {
            if pid == self.keeper {
                self.is_keeper_reaped = true;
            } else if self.record.exit.is_none()
                && self.record.root.is_some_and(|root| root.pid == pid)
            {
                self.record.exit = Some(exit);
                self.announce(Notice::RootExited(exit));
            }
        }
        children
    }

    /// Nothing is alive when the front returns, not even the keeper.
    fn await_keeper(&mut self) {
        if !self.is_keeper_reaped {
            self.is_keeper_reaped = true;
            children::await_exit(self.keeper);
        }
    }

    fn announce(&mut self, notice: Notice) {
        if let Some(control) = &mut self.control {
            control.send(&notice);
            control.flush_until(Some(now() + keeper::LAST_NOTICE_TIMEOUT));
        }
        self.notices.push_back(notice);
    }

    fn take_over(&mut self) {
        self.is_over = true;
        self.await_keeper();
        if self.record.root.is_none() {
            let error = ErrorKind::Failed.because("the keeper died before it started the command");
            return self.announce(Notice::Failed(error));
        }
        let _guarding = self.store.take_guard_lock(&self.record.id);
        let mut record = match self.store.load(&self.record.id) {
            Some(Ok(stored)) => Record { phase: self.record.phase, ..stored },
            _ => self.record.clone(),
        };
        let mut custody = if self.is_all_below_ours {
            Custody::below(&self.store, record, self.me)
        } else {
            record.ancestors = vec![self.me.pid];
            record.notes.reapers.insert(self.me.pid);
            Custody::by_ledger(&self.store, record, None)
        };
        custody.begin(EndedBy::GuardLost, Duration::ZERO);
        let mut next_look = custody.look();
        while let Some(moment) = next_look {
            if self.reap() == Children::None {
                break;
            }
            if poll::wait_for(&self.inbox, Interest::Read, Some(moment)) {
                while self.inbox.receive().is_some() {}
            }
            if now() >= moment {
                next_look = custody.look();
            }
        }
        let children = self.reap();
        custody.record.exit = self.record.exit;
        let outcome = custody.conclude_as_guard(children);
        if let (Some(error), Some(control)) = (&outcome.report_error, &mut self.control) {
            control.send(&Notice::Warning(error.message.clone()));
        }
        self.announce(Notice::Finished(Box::new(outcome)));
    }
}

fn make_lease(record: &Record, keeper: Pid, born_after: Moment) -> Option<OsText> {
    let started_ms = procfs::start_of_newborn(keeper, born_after)?;
    let keeper = Identity { pid: keeper, started_ms, inode: None };
    Some(Lease::create(&record.id, record.machine.pid_namespace, keeper).ok()?.path().into())
}
