//! The root's parent and the run's subreaper: one thread, one poll, one deadline.

mod job;
mod launch;
mod shutdown;

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use procward_core::Moment;
use procward_core::lifetime::{Action, Event, Lifetime};
use procward_core::process::{Identity, Miss, Pid, Pinned, Signal};
use procward_core::wire::{CutOff, EndedBy, Exit, Kind, Notice, Order, Phase};
use procward_sys::children::{self, Brood, Change};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::handle::Handle;
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll};
use procward_sys::procfs;
use procward_sys::signals::Inbox;
use procward_sys::spawn::Gate;
use procward_sys::table::System;
use procward_sys::this_process::exit_now;

use serde::{Deserialize, Serialize};

use super::upkeep::Upkeep;
use super::{Custody, Publications};
use crate::channel::Channel;
use crate::record::Store;
use job::Job;
pub use launch::Charge;
use shutdown::Terms;
pub use shutdown::is_from_system;

/// How long the last notice waits for a listener that is not reading.
pub const FAREWELL_PATIENCE: Duration = Duration::from_secs(5);
/// The longest that a session's members get between the hang-up and TERM.
const HANG_UP_HEAD_START: Duration = Duration::from_millis(200);
/// The first pause between looks for leftovers that have turned into spared programs.
const FIRST_SPARE_PAUSE: Duration = Duration::from_millis(5);
/// From this many orphans on, they are reaped by PID.
const CROWD: usize = 256;

/// What a keeper is told. A library can only give orders.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    /// A session's host was sent TERM.
    HostGotTerm { by_system: bool },
    /// The runtime folder may have been deleted.
    CheckRecord,
    #[serde(untagged)]
    Order(Order),
}

struct Keeper {
    custody: Custody,
    upkeep: Upkeep,
    terms: Terms,
    lifetime: Lifetime,
    job: Job,
    listeners: Listeners,
    inbox: Inbox,
    /// Until the command has been executed.
    gate: Option<Gate>,
    /// Each of these is watched until it has fired.
    owner: Option<Handle>,
    front: Option<Handle>,
    input: Option<OwnedFd>,
    /// Once the teardown has begun.
    next_look: Option<Moment>,
    /// The orphans of the last look that are not reaped yet, in the order of their signals.
    dying: VecDeque<Pid>,
    /// When to check the leftovers again, and the pause before that. Nothing announces that one
    /// has executed a spared program, so the pause doubles for as long as nothing exits.
    spare_check: Option<(Moment, Duration)>,
    /// Whether the front may return as soon as there are leftovers to hold.
    is_release_due: bool,
    /// Whether the front knows that members have outlived the root.
    is_lingering: bool,
}

struct Listeners {
    front: Channel,
    control: Option<Channel>,
}

#[derive(Clone, Copy)]
enum Wake {
    Signal,
    Order,
    Gate,
    Owner,
    Front,
    Input,
}

/// The whole life of the keeper, in the process that the front has just forked.
pub fn run(
    store: &Store,
    charge: Charge<'_>,
    front: &Pinned<'_, System>,
    inbox: Inbox,
    channel: Channel,
    control: Option<Channel>,
    published: Publications,
) -> ! {
    let mut listeners = Listeners { front: channel, control };
    match launch::launch(store, charge, front, &mut listeners) {
        Ok(launched) => Keeper::new(launched, listeners, inbox).keep(published),
        Err(error) => listeners.bid_farewell(&Notice::Failed(error)),
    }
}

impl Listeners {
    fn all(&mut self) -> impl Iterator<Item = &mut Channel> {
        std::iter::once(&mut self.front).chain(&mut self.control)
    }

    fn tell(&mut self, notice: &Notice) {
        self.all().for_each(|channel| channel.send(notice));
    }

    fn bid_farewell(&mut self, notice: &Notice) -> ! {
        self.tell(notice);
        let deadline = now() + FAREWELL_PATIENCE;
        self.all().for_each(|channel| channel.flush_until(Some(deadline)));
        exit_now(0)
    }
}

impl Keeper {
    fn new(launched: launch::Launched, listeners: Listeners, inbox: Inbox) -> Self {
        let launch::Launched { custody, lifetime, job, upkeep, gate, owner, front, input } =
            launched;
        let (gate, front) = (Some(gate), Some(front));
        Self {
            custody,
            upkeep,
            terms: Terms::default(),
            lifetime,
            job,
            listeners,
            inbox,
            gate,
            owner,
            front,
            input,
            next_look: None,
            dying: VecDeque::new(),
            spare_check: None,
            is_release_due: false,
            is_lingering: false,
        }
    }

    fn keep(mut self, published: Publications) -> ! {
        // Orders that were read together with the lease or the opening would wake no poll.
        self.attend(Wake::Order);
        let brood = loop {
            for wake in self.wait() {
                self.attend(wake);
            }
            self.apply(Event::Tick);
            let (brood, has_reaped) = self.reap();
            if brood == Brood::None {
                break brood;
            }
            if self.is_over(has_reaped) {
                break self.reap().0;
            }
            // A teardown writes the record by itself.
            if self.next_look.is_none() {
                self.upkeep.check_if_due(&mut self.custody);
            }
        };
        drop(published);
        drop(self.job);
        let record = &mut self.custody.record;
        if record.kind == Kind::Session && self.terms.show_shutdown(self.lifetime.ended_by()) {
            record.phase = Phase::Stopping(EndedBy::GuardLost);
            record.cut_off_by = Some(CutOff::Shutdown);
        }
        let outcome = self.custody.conclude_as_guard(brood);
        if let (Some(error), Some(control)) = (&outcome.report_error, &mut self.listeners.control) {
            control.send(&Notice::Warning(error.message.clone()));
        }
        self.listeners.bid_farewell(&Notice::Finished(Box::new(outcome)))
    }

    /// A request to stop is attended before the deaths that it may have caused.
    fn wait(&self) -> Vec<Wake> {
        let mut poll = Poll::default();
        poll.read(Wake::Gate, self.gate.as_ref());
        poll.read(Wake::Signal, Some(&self.inbox));
        self.listeners.front.watch(&mut poll, Wake::Order);
        self.listeners.control.iter().for_each(|control| control.watch(&mut poll, Wake::Order));
        poll.read(Wake::Owner, self.owner.as_ref());
        poll.read(Wake::Front, self.front.as_ref());
        self.input.iter().for_each(|input| poll.add(Wake::Input, input.as_fd(), Interest::HangUp));
        let before_teardown = [
            self.lifetime.deadline(),
            self.spare_check.map(|(due, _)| due),
            self.upkeep.deadline(),
        ];
        poll.wait(self.next_look.or(before_teardown.into_iter().flatten().min()))
    }

    fn attend(&mut self, wake: Wake) {
        match wake {
            Wake::Gate => self.announce_start(),
            Wake::Signal => {
                while let Some(received) = self.inbox.receive() {
                    match received.signal {
                        Signal::Term => {
                            self.terms.note_at_keeper(is_from_system(received.source));
                            self.apply(Event::End(EndedBy::Stop));
                        }
                        FolderWatch::SIGNAL => self.upkeep.schedule(),
                        _ => {}
                    }
                }
            }
            Wake::Order => {
                self.listeners.all().for_each(Channel::flush);
                while let Some(message) = self.next_message() {
                    match message {
                        Message::Order(order) => self.obey(order),
                        Message::CheckRecord => self.upkeep.schedule(),
                        Message::HostGotTerm { by_system } => {
                            self.terms.note_at_host(by_system);
                            self.apply(Event::End(EndedBy::Stop));
                        }
                    }
                }
            }
            // An order of this same turn may have named another owner.
            Wake::Owner if self.owner.as_ref().is_none_or(|it| it.check_alive().is_ok()) => {}
            Wake::Owner => {
                self.owner = None;
                self.apply(Event::End(EndedBy::OwnerLost));
            }
            Wake::Front => {
                self.front = None;
                self.apply(Event::FrontGone);
            }
            Wake::Input => {
                self.input = None;
                self.apply(Event::InputClosed);
            }
        }
    }

    fn next_message(&mut self) -> Option<Message> {
        self.listeners.all().find_map(Channel::receive)
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::End(reason) => {
                self.terms.note_order();
                self.apply(Event::End(reason));
            }
            Order::Interrupt => self.apply(Event::Interrupt),
            Order::Signal(signal) => self.job.relay(signal, &mut self.custody),
            Order::FromTerminal(signal) => self.job.relay_from_terminal(signal, &mut self.custody),
            Order::Promote => self.promote(),
            Order::Own(owner) => self.change_owner(owner),
        }
    }

    /// Nobody could find a session that is not on record as one.
    fn promote(&mut self) {
        self.custody.record.kind = Kind::Session;
        match self.custody.save() {
            Ok(()) => self.listeners.front.send(&Notice::Promoted),
            Err(error) => {
                self.custody.record.kind = Kind::Run;
                self.listeners.front.send(&Notice::Failed(error));
            }
        }
    }

    /// The run goes on without the record's news, and the upkeep tries again.
    fn save(&mut self) {
        if self.custody.save().is_err() {
            self.upkeep.schedule();
        }
    }

    fn change_owner(&mut self, owner: Option<Identity>) {
        let table = System::default();
        let found = owner.ok_or(Miss::Unavailable).and_then(|owner| Pinned::find(&table, &owner));
        self.owner = found.as_ref().ok().and_then(|owner| owner.handle().try_clone().ok());
        self.custody.record.owner = owner;
        self.save();
        if matches!(found, Err(Miss::Gone)) {
            self.apply(Event::End(EndedBy::OwnerLost));
        }
    }

    fn announce_start(&mut self) {
        if let Some(gate) = self.gate.take() {
            self.listeners.tell(&launch::outcome(gate, &self.custody.record));
        }
    }

    fn apply(&mut self, event: Event) {
        match self.lifetime.on(event, now()) {
            None => {}
            Some(Action::TearDown { mut head_start }) => {
                if self.custody.record.kind == Kind::Session {
                    self.job.hang_up();
                    head_start = HANG_UP_HEAD_START.min(self.custody.record.grace.0 / 4);
                }
                let reason = self.lifetime.ended_by();
                if reason != EndedBy::Exit {
                    self.listeners.front.send(&Notice::Stopping(reason));
                }
                self.custody.begin(reason, head_start);
                self.next_look = Some(now());
            }
            Some(Action::Hurry) => {
                self.custody.hurry();
                self.next_look = Some(now());
            }
            Some(Action::ReleaseFront) => self.is_release_due = true,
        }
    }

    /// A wait for any child passes every live one, which is quadratic for a crowd. So until the
    /// next look, a crowd is reaped one by one and the other children are left waiting.
    fn is_reaping_crowd(&mut self) -> bool {
        while self.dying.len() >= CROWD && children::reap_one(self.dying[0]) {
            self.dying.pop_front();
        }
        self.dying.len() >= CROWD && self.next_look.is_some_and(|moment| now() < moment)
    }

    /// Also says whether any child has exited.
    fn reap(&mut self) -> (Brood, bool) {
        if self.is_reaping_crowd() {
            return (Brood::Some, false);
        }
        // Once reaped in any other way, their PIDs could be anybody's.
        self.dying.clear();
        let mut has_reaped = false;
        let brood = children::reap(|pid, change| {
            has_reaped |= matches!(change, Change::Exited(_));
            if !self.job.is_root(pid) {
                return;
            }
            match change {
                Change::Exited(exit) => self.root_exited(exit),
                Change::Stopped(signal) => {
                    self.job.root_stopped(signal, &mut self.custody, &mut self.listeners.front);
                }
                Change::Continued => self.job.root_continued(&mut self.listeners.front),
            }
        });
        (brood, has_reaped)
    }

    fn root_exited(&mut self, exit: Exit) {
        self.announce_start();
        self.custody.record.exit = Some(exit);
        self.listeners.tell(&Notice::RootExited(exit));
        let was_interrupted = self.job.root_exited(exit);
        if self.custody.record.kind == Kind::Session && self.is_front_dying() {
            self.apply(Event::FrontGone);
        }
        self.apply(if was_interrupted { Event::RootInterrupted } else { Event::RootExited });
    }

    /// A dying host hangs up its terminal, which can end the root before that death is announced.
    fn is_front_dying(&self) -> bool {
        let is_exiting = self.custody.record.front.is_some_and(|it| procfs::is_exiting(it.pid));
        is_exiting || self.front.as_ref().is_some_and(|front| front.check_alive().is_err())
    }

    /// Whether there is nothing more to do, although children remain: spared or beyond reach.
    fn is_over(&mut self, has_reaped: bool) -> bool {
        let Some(exit) = self.custody.record.exit.filter(|_| self.next_look.is_none()) else {
            let is_due = self.next_look.is_some_and(|moment| now() >= moment);
            if is_due {
                self.next_look = self.custody.look();
                self.dying = self.custody.orphans().collect();
            }
            return is_due && self.next_look.is_none();
        };
        if self.is_only_spared_left(has_reaped) {
            return true;
        }
        if !std::mem::replace(&mut self.is_lingering, true) {
            self.listeners.front.send(&Notice::Lingering);
        }
        if std::mem::take(&mut self.is_release_due) {
            self.custody.record.front = None;
            self.save();
            self.listeners.front.send(&Notice::Released(exit));
        }
        false
    }

    fn is_only_spared_left(&mut self, has_reaped: bool) -> bool {
        let pause = match self.spare_check {
            _ if has_reaped => FIRST_SPARE_PAUSE,
            Some((due, pause)) if now() >= due => pause * 2,
            _ => return false,
        };
        self.spare_check = (!self.custody.record.spare.is_empty()).then(|| (now() + pause, pause));
        self.custody.census().is_clear()
    }
}
