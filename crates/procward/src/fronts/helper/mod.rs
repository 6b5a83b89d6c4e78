//! A helper's front: it waits for the owner, serves it, and ends the run when it goes.

mod acceptor;
mod log;
mod relay;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::Signal;
use procward_core::wire::{
    EndedBy, ErrorKind, HelperOptions, Leftovers, Notice, Order, Owner as SpecOwner, Spec,
};
use procward_sys::descriptors::{self, Stderr};
use procward_sys::handle::Handle;
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll, PreparedPoll};
use procward_sys::spawn::Stdio;
use procward_sys::this_process;

use super::{Ending, HelperEnding};
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::helper::WELCOME;
use crate::ops::reserve_name_after;
use crate::record::Store;
use crate::run::{Front, FrontConfig, FrontKind};
use acceptor::{Acceptor, Owner};
use log::Log;
use relay::{Flow, Pipes, Relay};

/// From the owner's orderly close to TERM.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// How long the last output waits for an owner that has closed and does not read.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);
/// After this many turns of nothing but requests and replies, a prepared set repays its making.
const CALM_TURNS: u32 = 16;

struct Server {
    front: Front,
    acceptor: Acceptor,
    log: Log,
    /// Until the claim.
    pipes: Option<Pipes>,
    /// From the claim on.
    service: Option<Service>,
    /// When the run ends and why: before the claim, and after the owner's close.
    deadline: Option<(Moment, EndedBy)>,
    ending: Ending,
    was_unclaimed: bool,
}

struct Service {
    relay: Relay,
    /// Until it has died.
    owner: Option<Handle>,
    has_closed: bool,
}

#[derive(Clone, Copy)]
enum Wake {
    Front,
    Owner,
    Closed,
    Relay(Flow),
    Acceptor,
    Log,
}

/// Runs a helper to its end. An owner that `spec` names bounds it only until the claim.
pub fn serve(
    store: &Store,
    spec: &Spec,
    options: &HelperOptions,
    control: Option<Channel>,
    warn: impl Fn(&str),
) -> Result<HelperEnding> {
    let stderr = if control.is_some() { Stderr::Release } else { Stderr::Keep };
    let mut server = Server::start(store, spec.clone(), options, control)?;
    descriptors::release_inherited(stderr);
    this_process::raise_descriptor_limit();
    // It may run long after its launcher, whose folder it must not keep from being unmounted.
    let _ = std::env::set_current_dir("/");
    server.hear_front(&warn);
    let mut calm_turns = 0;
    let mut prepared = None;
    while !server.front.is_over() {
        let wakes = match &prepared {
            Some(prepared) => PreparedPoll::wait(prepared),
            None => server.watches().wait(server.next_deadline()),
        };
        for wake in &wakes {
            server.attend(*wake, &warn);
        }
        server.keep_time();
        if !server.is_calm(&wakes) {
            (calm_turns, prepared) = (0, None);
        } else if calm_turns < CALM_TURNS {
            calm_turns += 1;
        } else if prepared.is_none() {
            prepared = server.watches().prepare().ok();
        }
    }
    Ok(server.finish(store, &warn))
}

impl Server {
    fn start(
        store: &Store,
        mut spec: Spec,
        options: &HelperOptions,
        control: Option<Channel>,
    ) -> Result<Self> {
        if spec.policy.leftovers == Leftovers::Keep || spec.policy.until_eof {
            let message = "a helper ends with its connection, so it takes neither \
                           `--leftovers keep` nor `--until-eof`";
            return Err(ErrorKind::Invalid.because(message));
        }
        if spec.policy.owner == SpecOwner::Default {
            spec.policy.owner = SpecOwner::None;
        }
        let rehearse = |old: &_| {
            Acceptor::rehearse(store, &spec, options)?;
            crate::run::rehearse(&spec, old)
        };
        let name_lock = reserve_name_after(store, &spec.tags, rehearse)?;
        let (stdio, pipes, errors) = connect().context("connect the helper")?;
        let config =
            FrontConfig { control, ..FrontConfig::new(FrontKind::Server, stdio, name_lock) };
        let (front, (acceptor, pipes, errors)) =
            Front::start_publishing(store, &spec, config, |published| {
                Ok((Acceptor::open(options, published)?, pipes, errors))
            })?;
        Ok(Self {
            log: Log::new(store, &front.record.id, errors),
            front,
            acceptor,
            pipes: Some(pipes),
            service: None,
            deadline: Some((now() + options.claim_within.0, EndedBy::Timeout)),
            ending: Ending::default(),
            was_unclaimed: false,
        })
    }

    /// What ends the run comes before what would serve it.
    fn watches(&self) -> Poll<'_, Wake> {
        let mut poll = Poll::default();
        self.front.watch(&mut poll, Wake::Front);
        if let Some(Service { relay, owner, has_closed }) = &self.service {
            poll.read(Wake::Owner, owner.as_ref());
            // Unlike the end of the requests, this shows while the helper is not reading.
            if !has_closed {
                poll.add(Wake::Closed, relay.socket.as_fd(), Interest::HangUp);
            }
            relay.watch(&mut poll, Wake::Relay);
        }
        // Nobody is welcomed to a command that could not be executed.
        if self.ending.root.is_some() {
            self.acceptor.watch(&mut poll, Wake::Acceptor);
        }
        self.log.watch(&mut poll, Wake::Log);
        poll
    }

    fn next_deadline(&self) -> Option<Moment> {
        self.deadline.map(|(moment, _)| moment).into_iter().chain(self.acceptor.deadline()).min()
    }

    /// Whether this turn only relayed. Calm turns in a row leave the same watches.
    fn is_calm(&self, wakes: &[Wake]) -> bool {
        wakes.iter().all(|wake| matches!(wake, Wake::Relay(_)))
            && self.service.as_ref().is_some_and(|service| service.relay.is_at_rest())
            && self.next_deadline().is_none()
    }

    fn attend(&mut self, wake: Wake, warn: &impl Fn(&str)) {
        match (wake, &mut self.service) {
            (Wake::Front, _) => self.hear_front(warn),
            (Wake::Acceptor, _) => self.answer_door(),
            (Wake::Log, _) => self.log.advance().unwrap_or_else(|error| warn(&error.message)),
            (Wake::Owner, Some(service)) => {
                service.owner = None;
                self.end(EndedBy::OwnerLost);
            }
            (Wake::Closed, Some(service)) => {
                service.has_closed = true;
                self.deadline = Some((now() + CLOSING_TIME, EndedBy::Eof));
            }
            (Wake::Relay(flow), Some(service)) => service.relay.advance(flow),
            (_, None) => {}
        }
    }

    fn keep_time(&mut self) {
        if let Some((_, reason)) = self.deadline.take_if(|(moment, _)| now() >= *moment) {
            self.was_unclaimed = self.service.is_none();
            self.end(reason);
        }
        if self.acceptor.deadline().is_some_and(|moment| now() >= moment) {
            self.answer_door();
        }
    }

    fn end(&mut self, reason: EndedBy) {
        self.acceptor.lock();
        self.front.order(Order::End(reason));
    }

    fn hear_front(&mut self, warn: &impl Fn(&str)) {
        if is_told_to_stop(&mut self.front) {
            self.end(EndedBy::Stop);
        }
        while let Some(notice) = self.front.next_notice() {
            match notice {
                Notice::Started { pids, .. } => self.ending.root = pids.root,
                Notice::Warning(message) => warn(&message),
                Notice::Failed(error) => self.ending.failure = Some(error),
                Notice::Stopping(_) => self.acceptor.lock(),
                Notice::RootExited(exit) => self.ending.exit = exit,
                Notice::Finished(outcome) => self.ending.note(*outcome),
                _ => {}
            }
        }
    }

    fn answer_door(&mut self) {
        let Some(Owner { socket, process, identity }) = self.acceptor.admit() else { return };
        self.deadline = None;
        self.front.published.withdraw(&self.acceptor.token_file);
        // The keeper watches the owner too, in case this process is stopped.
        self.front.order(Order::Own(identity));
        // So short a line is written whole, and an owner that has gone shows at the next wait.
        let _ = descriptors::send(&socket, WELCOME);
        let relay = self.pipes.take().map(|pipes| Relay::new(socket, pipes));
        self.service =
            relay.map(|relay| Service { relay, owner: Some(process), has_closed: false });
    }

    fn finish(self, store: &Store, warn: &impl Fn(&str)) -> HelperEnding {
        let Self {
            mut front, acceptor, mut log, pipes, mut service, ending, was_unclaimed, ..
        } = self;
        drop(acceptor);
        log.drain().unwrap_or_else(|error| warn(&error.message));
        let mut outputs = Vec::from_iter(log.take_source());
        outputs.extend(pipes.map(|pipes| pipes.output));

        outputs.extend(service.as_mut().and_then(|service| service.relay.wind_up()));
        if ending.report.as_ref().is_some_and(|report| !report.cleanup.spared.is_empty())
            && let Err(error) = crate::chore::drain(store, outputs)
        {
            warn(&format!("the spared programs lose their output: {error}"));
        }
        if let Some(mut service) = service {
            let ended_by = ending.report.as_ref().map(|report| report.ended_by);
            if !service.relay.deliver() && matches!(ended_by, Some(EndedBy::Exit | EndedBy::Eof)) {
                service.await_delivery(&mut front);
            }
        }
        HelperEnding { ending, was_unclaimed, log: log.written() }
    }
}

impl Service {
    /// Like a pipe, it holds the last output for as long as the owner is connected.
    fn await_delivery(&mut self, front: &mut Front) {
        let Some(owner) = &self.owner else { return };
        while !is_told_to_stop(front) && owner.check_alive().is_ok() && !self.relay.deliver() {
            let mut poll = Poll::default();
            front.watch(&mut poll, ());
            poll.read((), Some(owner));
            poll.add((), self.relay.socket.as_fd(), Interest::Write);
            let deadline = self.has_closed.then(|| now() + DELIVERY_TIMEOUT);
            poll.wait(deadline);
            if deadline.is_some_and(|moment| now() >= moment) {
                return;
            }
        }
    }
}

/// Takes all pending signals. HUP is no reason to stop, since a launcher's exit can cause it.
fn is_told_to_stop(front: &mut Front) -> bool {
    let mut is_told = false;
    while let Some(received) = front.next_signal() {
        match received.signal {
            Signal::Int | Signal::Term | Signal::Quit => is_told = true,
            signal @ (Signal::Usr1 | Signal::Usr2) => front.order(Order::Signal(signal)),
            _ => {}
        }
    }
    is_told
}

/// The helper's descriptors, our ends of its input and output, and our end of its errors.
fn connect() -> io::Result<(Stdio, Pipes, File)> {
    let ours = |end: OwnedFd| descriptors::set_nonblocking(&end).map(|()| File::from(end));
    let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
    let (errors, stderr) = io::pipe()?;
    Ok((
        Stdio::Detached([stdin.into(), stdout.into(), stderr.into()]),
        Pipes { input: ours(input.into())?, output: ours(output.into())? },
        ours(errors.into())?,
    ))
}
