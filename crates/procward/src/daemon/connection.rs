//! One connection, and the limits that keep it from costing the others anything.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use procward_core::Moment;
use procward_core::process::Pid;
use procward_core::retirement::HANDSHAKE_LIMIT;
use procward_core::wire::{Error, ErrorKind};
use procward_sys::machine::now;
use procward_sys::poll::{Interest, Poll};
use procward_sys::socket::Peer;
use serde_json::Value;

use super::workers::Ticket;
use crate::channel::Channel;
use crate::protocol::{LONGEST_LINE, Operation, Pace, Reconnect, rpc};

const LONGEST_HELLO: usize = 4096;
/// A client that never stops writing lets the others speak after this many lines.
const LINES_PER_TURN: usize = 64;
/// No more requests are read while this many are in flight, or this much is unsent.
const MOST_IN_FLIGHT: usize = 256;
const BUSY_BACKLOG: usize = 256 << 10;
/// A subscriber with this much unread would have to miss events, so it is dropped instead.
const MOST_BACKLOG: usize = 4 << 20;
/// How long a client may take nothing of what it is sent.
const STALL_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has not authenticated.
    Stranger,
    Client,
    /// It has had its last answer.
    Dismissed,
}

pub struct Connection {
    channel: Channel,
    pub standing: Standing,
    pub pid: Option<Pid>,
    pub is_subscribed: bool,
    opened_at: Moment,
    stalled_since: Option<Moment>,
    lines_left: usize,
    /// Dropping a ticket cancels its request.
    in_flight: Vec<(Option<Value>, Operation, Ticket)>,
}

impl Connection {
    /// Another user's connection is refused before anything is read.
    pub fn new(socket: UnixStream) -> Option<Self> {
        let peer = Peer::of(&socket).ok()?;
        let mut channel = Channel::new(socket).with_limit(LONGEST_HELLO);
        if !peer.is_same_user() {
            channel.send_encoded(&rpc::refusal(
                &ErrorKind::Unauthorized.because("this daemon is another user's"),
            ));
            return None;
        }
        let (standing, opened_at) = (Standing::Stranger, now());
        Some(Self {
            channel,
            standing,
            pid: peer.pid,
            is_subscribed: false,
            opened_at,
            stalled_since: None,
            lines_left: LINES_PER_TURN,
            in_flight: Vec::new(),
        })
    }

    pub fn authenticate(&mut self) {
        self.standing = Standing::Client;
        self.channel.set_limit(LONGEST_LINE);
    }

    fn takes_requests(&self) -> bool {
        self.standing != Standing::Dismissed
            && self.channel.backlog() < BUSY_BACKLOG
            && self.in_flight.len() < MOST_IN_FLIGHT
            && self.in_flight.iter().all(|(_, operation, _)| operation.pace == Pace::Aside)
    }

    /// A client that has only finished writing still gets its answers.
    pub fn watch<'a, K: Clone>(&'a self, poll: &mut Poll<'a, K>, ready: K, hung_up: K) {
        if self.takes_requests() && !self.channel.is_closed() {
            poll.add(ready.clone(), self.channel.as_fd(), Interest::Read);
        }
        if !self.is_flushed() {
            poll.add(ready, self.channel.as_fd(), Interest::Write);
        }
        poll.add(hung_up, self.channel.as_fd(), Interest::Closed);
    }

    pub fn begin_turn(&mut self) {
        self.lines_left = LINES_PER_TURN;
    }

    /// Whether it may have lines that are read already, of which `poll` knows nothing.
    pub fn wants_turn(&self) -> bool {
        self.lines_left == 0
    }

    /// The next request that may be served now. What is no request is answered here.
    pub fn next_request(&mut self) -> Option<rpc::Request> {
        self.send(&[]);
        while self.takes_requests() && !self.wants_turn() {
            let Some(line) = self.channel.receive_line() else {
                if self.channel.is_overlong() {
                    let limit = if self.standing == Standing::Client {
                        LONGEST_LINE
                    } else {
                        LONGEST_HELLO
                    };
                    self.refuse(
                        &ErrorKind::Invalid.because(format!("a line is longer than {limit} bytes")),
                    );
                }
                return None;
            };
            self.lines_left -= 1;
            match rpc::Request::parse(&line) {
                Ok(request) => return Some(request),
                Err(_) if line.trim_ascii().is_empty() && self.standing == Standing::Client => {}
                Err(response) => self.send(&response),
            }
            if self.standing == Standing::Stranger {
                self.standing = Standing::Dismissed;
            }
        }
        None
    }

    pub fn send(&mut self, line: &[u8]) {
        let offered = self.channel.backlog() + line.len();
        self.channel.send_encoded(line);
        let left = self.channel.backlog();
        self.stalled_since =
            (left > 0).then(|| self.stalled_since.filter(|_| left == offered).unwrap_or_else(now));
    }

    pub fn notify(&mut self, line: &[u8]) {
        match self.is_subscribed {
            true if self.channel.backlog() > MOST_BACKLOG => {
                self.stalled_since = Some(Moment::default())
            }
            true => self.send(line),
            false => {}
        }
    }

    fn refuse(&mut self, error: &Error) {
        self.send(&rpc::refusal(error));
        self.standing = Standing::Dismissed;
    }

    pub fn begin(&mut self, id: Option<Value>, operation: Operation, ticket: Ticket) {
        self.in_flight.push((id, operation, ticket));
    }

    pub fn finish(&mut self, number: u64, response: &[u8]) {
        self.in_flight.retain(|(_, _, ticket)| ticket.number != number);
        self.send(response);
    }

    pub fn cancel(&mut self, id: &Value) {
        let meant = self.in_flight.iter_mut().filter(|(other, ..)| other.as_ref() == Some(id));
        meant.for_each(|(_, _, ticket)| ticket.cancel());
    }

    /// Tells a client that the daemon is leaving, and sends its waits to the next daemon.
    pub fn dismiss(&mut self) {
        if self.standing == Standing::Client {
            let serving = self.in_flight.iter().filter_map(|(id, ..)| id.clone()).collect();
            self.send(&rpc::notification("reconnect", &Reconnect { serving }));
        }
        self.in_flight
            .iter_mut()
            .filter(|(_, operation, _)| operation.can_move())
            .for_each(|(_, _, ticket)| ticket.cancel());
    }

    pub fn is_flushed(&self) -> bool {
        self.channel.backlog() == 0
    }

    /// Whether nothing is owed to it, so that it can become a stream.
    pub fn is_settled(&self) -> bool {
        self.is_flushed() && self.in_flight.is_empty()
    }

    pub fn into_socket(self) -> UnixStream {
        self.channel.into_parts().0
    }

    pub fn deadline(&self) -> Option<Moment> {
        let handshake =
            (self.standing == Standing::Stranger).then(|| self.opened_at + HANDSHAKE_LIMIT);
        handshake.into_iter().chain(self.stalled_since.map(|since| since + STALL_LIMIT)).min()
    }

    pub fn is_over(&self) -> bool {
        let has_finished = self.standing == Standing::Dismissed || self.channel.is_closed();
        (has_finished && self.is_settled())
            || self.deadline().is_some_and(|deadline| now() >= deadline)
    }
}
