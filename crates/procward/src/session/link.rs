//! Reaching a session's host.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::{Identity, Pinned, Presence};
use procward_core::wire::{Error, ErrorKind, Machine, Record, RunId};
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll};
use procward_sys::table::System;
use procward_sys::{descriptors, socket};
use serde::de::DeserializeOwned;

use super::{Inquiry, Request, Status};
use crate::channel::Channel;
use crate::error::Result;
use crate::record::{Store, presence};

/// How long a host gets for a request that it can serve at once.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);
/// The same in a listing, which one stopped host must not hold up.
const SURVEY_PATIENCE: Duration = Duration::from_secs(1);
/// A host's socket is missing while it starts, exits or makes its folder again.
const RECONNECT_PAUSE: Duration = Duration::from_millis(5);
/// How many hosts are asked at once, within the usual limit on descriptors.
const SURVEY_BATCH: usize = 256;

/// How long a caller will wait.
#[derive(Clone, Copy, Default)]
pub struct Patience<'a> {
    pub deadline: Option<Moment>,
    /// Becomes readable when the caller has given up.
    pub cancel: Option<BorrowedFd<'a>>,
}

impl Patience<'_> {
    /// At most this long from now.
    pub fn at_most(self, limit: Option<Duration>) -> Self {
        Self {
            deadline: limit.map(|limit| now() + limit).into_iter().chain(self.deadline).min(),
            ..self
        }
    }

    /// Waits once for what `watch` adds, or until `wake_at`. Fails when patience has run out.
    pub fn wait<'w>(
        &'w self,
        wake_at: Option<Moment>,
        watch: impl FnOnce(&mut Poll<'w, bool>),
    ) -> Result<()> {
        if self.deadline.is_some_and(|deadline| now() >= deadline) {
            return Err(ErrorKind::TimedOut.because("timed out"));
        }
        let mut poll = Poll::default();
        poll.read(true, self.cancel.as_ref());
        watch(&mut poll);
        let is_cancelled =
            poll.wait(wake_at.into_iter().chain(self.deadline).min()).contains(&true);
        if is_cancelled {
            Err(ErrorKind::Cancelled.because("the request was cancelled"))
        } else {
            Ok(())
        }
    }

    /// The next message, unless the peer goes first.
    pub fn receive<M: DeserializeOwned>(&self, channel: &mut Channel) -> Result<Option<M>> {
        while !channel.is_closed() {
            self.wait(None, |poll| channel.watch(poll, false))?;
            channel.flush();
            if let Some(message) = channel.receive() {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// Waits until a process has exited, or cannot be read.
    pub fn await_exit(&self, process: &Identity) -> Result<()> {
        let table = System::default();
        let Ok(pinned) = Pinned::find(&table, process) else { return Ok(()) };
        while pinned.check_alive().is_ok() {
            self.wait(None, |poll| poll.add(false, pinned.handle().as_fd(), Interest::Read))?;
        }
        Ok(())
    }
}

/// A session, whose host may be gone.
pub struct Session<'a> {
    pub store: &'a Store,
    pub record: Record,
    pub machine: Machine,
}

impl Session<'_> {
    /// Asks what the host can answer at once. `None` means that the host is proved gone.
    pub fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        passed: Option<BorrowedFd<'_>>,
    ) -> Result<Option<T>> {
        let answer =
            self.exchange(request, passed, Patience::default().at_most(Some(ANSWER_PATIENCE)));
        answer
            .map_err(|error| if error.kind == ErrorKind::TimedOut { self.silent() } else { error })
    }

    /// Asks what the host answers only when something has happened.
    pub fn await_answer<T: DeserializeOwned>(
        &self,
        request: &Request,
        patience: Patience<'_>,
    ) -> Result<Option<T>> {
        self.exchange(request, None, patience)
    }

    /// The error for an operation that needs a live host.
    pub fn ended(&self) -> Error {
        let id = &self.record.id;
        let exit =
            self.store.load_finished(id).map(|finished| format!(" with {}", finished.report.exit));
        ErrorKind::Ended.because(format!("session {id} has ended{}", exit.unwrap_or_default()))
    }

    fn silent(&self) -> Error {
        ErrorKind::Unknown
            .because(format!("the host of session {} does not answer", self.record.id))
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
        passed: Option<BorrowedFd<'_>>,
        patience: Patience<'_>,
    ) -> Result<Option<T>> {
        let mut unreachable_since = None;
        loop {
            if let Some(mut channel) = call(self.store, &self.record.id, request, passed) {
                unreachable_since = None;
                if let Some(answer) = patience.receive::<Result<T>>(&mut channel)? {
                    return answer.map(Some);
                }
            }
            let host =
                self.record.front.map(|host| presence(&host, &self.record.machine, &self.machine));
            if host.is_none_or(|host| host == Presence::Absent) {
                return Ok(None);
            }
            if now() >= *unreachable_since.get_or_insert_with(now) + ANSWER_PATIENCE {
                return Err(self.silent());
            }
            patience.wait(Some(now() + RECONNECT_PAUSE), |_| {})?;
        }
    }
}

/// Connects and sends a request, without waiting for anything.
pub fn call(
    store: &Store,
    id: &RunId,
    request: &Request,
    passed: Option<BorrowedFd<'_>>,
) -> Option<Channel> {
    let socket = socket::connect(&store.session_folder(id).join("socket")).ok()?;
    socket::Peer::of(&socket).ok().filter(socket::Peer::is_same_user)?;
    passed
        .map_or_else(
            || descriptors::send(&socket, b"\n"),
            |fd| socket::send_with(&socket, b"\n", fd),
        )
        .ok()?;
    let mut channel = Channel::new(socket);
    channel.send(request);
    Some(channel)
}

/// Asks many hosts side by side. Each `Err` says why that session is unknown.
pub fn survey(store: &Store, ids: &[&RunId], inquiry: &Inquiry) -> Vec<Result<Status, String>> {
    let request = Request::Status(inquiry.clone());
    let mut answers = Vec::new();
    for batch in ids.chunks(SURVEY_BATCH) {
        let calls: Vec<_> = batch.iter().map(|id| call(store, id, &request, None)).collect();
        let deadline = now() + SURVEY_PATIENCE;
        answers.extend(calls.into_iter().map(|channel| {
            let answer = channel
                .ok_or("its host cannot be reached")?
                .wait(Some(deadline), Channel::receive::<Result<Status>>);
            answer.ok_or("its host does not answer")?.map_err(|error| error.message)
        }));
    }
    answers
}
