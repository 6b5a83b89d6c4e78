//! The root's parent and the run's subreaper: one thread, one poll, one deadline.
//!
//! [`KeeperState`] decides. This reports events to it, and does what it says.

mod job;
mod launch;
mod listeners;

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};

use procward_core::keeper::{Action, Guard, KeeperState, Step};
use procward_core::lifetime::Event;
use procward_core::process::{Identity, Miss, Pid, Pinned, Signal};
use procward_core::wire::{CutOff, EndedBy, Exit, Kind, Notice, Order, Phase};
use procward_sys::children::{self, Change, Children};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::handle::Handle;
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll};
use procward_sys::signals::{Inbox, Source};
use procward_sys::spawn::Gate;
use procward_sys::table::System;
use procward_sys::{procfs, service_manager};

use super::upkeep::Upkeep;
use super::{Custody, Publications};
use crate::record::Store;
use job::Job;
pub use launch::KeeperConfig;
pub use listeners::{LAST_NOTICE_TIMEOUT, Listeners, Message};

/// From this many orphans on, they are reaped by PID.
const CROWD: usize = 256;

struct Keeper {
    state: KeeperState,
    custody: Custody,
    upkeep: Upkeep,
    job: Job,
    listeners: Listeners,
    inbox: Inbox,
    watched: Watched,
    /// The orphans of the last look that are not reaped yet, in the order of their signals.
    dying: VecDeque<Pid>,
}

/// Each of these is watched until it has fired.
struct Watched {
    /// Fires when the command has been executed, or has failed to be.
    gate: Option<Gate>,
    owner: Option<Handle>,
    front: Option<Handle>,
    input: Option<OwnedFd>,
}

#[derive(Clone, Copy)]
enum Wake {
    Signal,
    Message,
    Gate,
    Owner,
    Front,
    Input,
}

/// The whole life of the keeper, in the process that the front has just forked.
pub fn run(
    store: &Store,
    config: KeeperConfig<'_>,
    front: &Pinned<'_, System>,
    inbox: Inbox,
    mut listeners: Listeners,
    published: Publications,
) -> ! {
    let launch::Launched { state, custody, job, upkeep, watched } =
        match launch::launch(store, config, front, &mut listeners) {
            Ok(launched) => launched,
            Err(error) => listeners.exit_with(&Notice::Failed(error)),
        };
    let dying = VecDeque::new();
    let mut keeper = Keeper { state, custody, upkeep, job, listeners, inbox, watched, dying };
    let children = keeper.guard_until_over();
    drop(published);
    keeper.conclude(children)
}

/// Whether the service manager sent a signal.
pub fn is_from_system(source: Source) -> bool {
    matches!(source, Source::Process(Some(sender)) if service_manager::is_manager(sender))
}

impl Keeper {
    /// Returns what the kernel last said about our children.
    fn guard_until_over(&mut self) -> Children {
        // Orders that were read together with the lease or the opening would wake no poll.
        self.read_messages();
        loop {
            for wake in self.wait() {
                self.on_wake(wake);
            }
            self.on_event(Event::Tick);
            if self.reap() == Children::None {
                return Children::None;
            }
            let is_over = self.take_due_steps();
            if is_over {
                // Children remain that are spared or beyond reach, unless they have just exited.
                return self.reap();
            }
            // A teardown writes the record by itself.
            if self.state.next_look().is_none() {
                self.upkeep.check_if_due(&mut self.custody);
            }
        }
    }

    fn conclude(mut self, children: Children) -> ! {
        drop(self.job);
        if self.state.was_cut_off() {
            self.custody.record.phase = Phase::Stopping(EndedBy::GuardLost);
            self.custody.record.cut_off_by = Some(CutOff::Shutdown);
        }
        let outcome = self.custody.conclude_as_guard(children);
        if let (Some(error), Some(control)) = (&outcome.report_error, &mut self.listeners.control) {
            control.send(&Notice::Warning(error.message.clone()));
        }
        self.listeners.exit_with(&Notice::Finished(Box::new(outcome)))
    }

    /// A request to stop comes before the deaths that it may have caused.
    fn wait(&self) -> Vec<Wake> {
        let mut poll = Poll::default();
        poll.read(Wake::Gate, self.watched.gate.as_ref());
        poll.read(Wake::Signal, Some(&self.inbox));
        self.listeners.watch(&mut poll, Wake::Message);
        poll.read(Wake::Owner, self.watched.owner.as_ref());
        poll.read(Wake::Front, self.watched.front.as_ref());
        if let Some(input) = &self.watched.input {
            poll.add(Wake::Input, input.as_fd(), Interest::HangUp);
        }
        let mut deadlines = vec![self.state.deadline()];
        if self.state.next_look().is_none() {
            deadlines.push(self.upkeep.deadline());
        }
        poll.wait(deadlines.into_iter().flatten().min())
    }

    fn on_wake(&mut self, wake: Wake) {
        match wake {
            Wake::Gate => self.announce_start(),
            Wake::Signal => self.read_signals(),
            Wake::Message => self.read_messages(),
            Wake::Owner => {
                // An order of this same turn may have named another owner.
                if self.watched.owner.take_if(|owner| owner.check_alive().is_err()).is_some() {
                    self.on_event(Event::End(EndedBy::OwnerLost));
                }
            }
            Wake::Front => {
                self.watched.front = None;
                self.on_event(Event::FrontGone);
            }
            Wake::Input => {
                self.watched.input = None;
                self.on_event(Event::InputClosed);
            }
        }
    }

    fn read_signals(&mut self) {
        while let Some(received) = self.inbox.receive() {
            match received.signal {
                Signal::Term => self.on_term(Guard::Keeper, is_from_system(received.source)),
                FolderWatch::SIGNAL => self.upkeep.schedule(),
                _ => {}
            }
        }
    }

    fn read_messages(&mut self) {
        self.listeners.flush();
        while let Some(message) = self.listeners.next_message() {
            match message {
                Message::Order(order) => self.obey(order),
                Message::CheckRecord => self.upkeep.schedule(),
                Message::HostGotTerm { by_system } => self.on_term(Guard::Host, by_system),
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::End(reason) => {
                let action = self.state.on_order_to_end(reason, now());
                self.act(action);
            }
            Order::Interrupt => self.on_event(Event::Interrupt),
            Order::Signal(signal) => self.job.relay(signal, &mut self.custody),
            Order::FromTerminal(signal) => self.job.relay_from_terminal(signal, &mut self.custody),
            Order::Promote => self.promote(),
            Order::Own(owner) => self.change_owner(owner),
        }
    }

    fn on_event(&mut self, event: Event) {
        let action = self.state.on_event(event, now());
        self.act(action);
    }

    fn on_term(&mut self, guard: Guard, by_system: bool) {
        let action = self.state.on_term(guard, by_system, now());
        self.act(action);
    }

    fn act(&mut self, action: Option<Action>) {
        match action {
            None => {}
            Some(Action::TearDown { reason, hang_up, head_start }) => {
                if hang_up {
                    self.job.hang_up();
                }
                if reason != EndedBy::Exit {
                    self.listeners.front.send(&Notice::Stopping(reason));
                }
                self.custody.begin(reason, head_start);
            }
            Some(Action::Hurry) => self.custody.hurry(),
        }
    }

    /// Says whether there is nothing more to do, although children remain.
    fn take_due_steps(&mut self) -> bool {
        // Steps that fall due meanwhile wait for the next turn, so that no listing delays an order.
        let turn = now();
        while let Some(step) = self.state.next_step(turn) {
            match step {
                Step::Look => {
                    let Some(moment) = self.custody.look() else {
                        self.dying.clear();
                        return true;
                    };
                    self.state.look_again_at(moment);
                    self.dying = self.custody.orphans().collect();
                    return false;
                }
                Step::CheckLeftovers => {
                    if self.custody.list().is_clear() {
                        return true;
                    }
                }
                Step::AnnounceLeftovers => self.listeners.front.send(&Notice::Lingering),
                Step::ReleaseFront(exit) => {
                    self.custody.record.front = None;
                    self.save();
                    self.listeners.front.send(&Notice::Released(exit));
                }
            }
        }
        false
    }

    /// Nobody could find a session that is not on record as one.
    fn promote(&mut self) {
        self.custody.record.kind = Kind::Session;
        match self.custody.save() {
            Ok(()) => {
                self.state.become_session();
                self.listeners.front.send(&Notice::Promoted);
            }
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
        self.watched.owner = None;
        self.custody.record.owner = owner;
        self.save();
        let Some(owner) = owner else { return };
        match Pinned::find(&System::default(), &owner) {
            Ok(pinned) => self.watched.owner = pinned.handle().try_clone().ok(),
            Err(Miss::Gone) => self.on_event(Event::End(EndedBy::OwnerLost)),
            Err(Miss::Unavailable) => {}
        }
    }

    fn announce_start(&mut self) {
        if let Some(gate) = self.watched.gate.take() {
            self.listeners.tell(&launch::outcome(gate, &self.custody.record));
        }
    }

    fn reap(&mut self) -> Children {
        // A wait for any child passes every live one, which is quadratic for a crowd. So until the
        // next look, a crowd is reaped one by one and the other children are left waiting.
        while self.dying.len() >= CROWD && children::reap_one(self.dying[0]) {
            self.dying.pop_front();
        }
        let is_look_due = self.state.next_look().is_none_or(|moment| now() >= moment);
        if self.dying.len() >= CROWD && !is_look_due {
            return Children::Some;
        }
        // Once reaped in any other way, their PIDs could be anybody's.
        self.dying.clear();
        children::reap(|pid, change| self.on_child_change(pid, change))
    }

    fn on_child_change(&mut self, pid: Pid, change: Change) {
        let front = &mut self.listeners.front;
        match (self.job.is_root(pid), change) {
            (true, Change::Exited(exit)) => self.on_root_exit(exit),
            (true, Change::Stopped(signal)) => {
                self.job.root_stopped(signal, &mut self.custody, front)
            }
            (true, Change::Continued) => self.job.root_continued(front),
            (false, Change::Exited(_)) => self.state.on_child_exit(now()),
            (false, _) => {}
        }
    }

    fn on_root_exit(&mut self, exit: Exit) {
        self.announce_start();
        self.custody.record.exit = Some(exit);
        self.listeners.tell(&Notice::RootExited(exit));
        let by_ctrl_c = self.job.root_exited(exit);
        if self.custody.record.kind == Kind::Session && self.is_front_dying() {
            self.on_event(Event::FrontGone);
        }
        let action = self.state.on_root_exit(exit, by_ctrl_c, now());
        self.act(action);
    }

    /// A dying host hangs up its terminal, which can end the root before that death is announced.
    fn is_front_dying(&self) -> bool {
        let is_exiting = self.custody.record.front.is_some_and(|it| procfs::is_exiting(it.pid));
        is_exiting || self.watched.front.as_ref().is_some_and(|front| front.check_alive().is_err())
    }
}
