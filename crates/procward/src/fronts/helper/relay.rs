//! Carrying bytes between the owner's socket and the helper's pipes, at the slower side's pace.

use std::fs::File;
use std::io::ErrorKind::WouldBlock;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use procward_sys::poll::{Interest, Poll};

const BUFFER_BYTES: usize = 64 * 1024;
/// Empties the largest pipe, and still ends when a spared process goes on writing.
pub const LARGEST_PIPE: u64 = 1 << 20;

/// Our ends of the helper's standard input and output. Neither waits.
pub struct Pipes {
    pub input: File,
    pub output: File,
}

/// What became ready.
#[derive(Clone, Copy)]
pub enum Flow {
    Requests,
    Replies,
}

pub struct Relay {
    pub socket: UnixStream,
    /// Each until its end.
    input: Option<File>,
    output: Option<File>,
    requests: Pump,
    replies: Pump,
}

/// One direction. It reads again only when all that it read has been written.
struct Pump {
    buffer: Vec<u8>,
    unsent: Range<usize>,
}

impl Relay {
    pub fn new(socket: UnixStream, Pipes { input, output }: Pipes) -> Self {
        let pump = || Pump { buffer: vec![0; BUFFER_BYTES], unsent: 0..0 };
        let (input, output) = (Some(input), Some(output));
        Self { socket, input, output, requests: pump(), replies: pump() }
    }

    pub fn watch<'a, K>(&'a self, poll: &mut Poll<'a, K>, key: impl Fn(Flow) -> K) {
        if let Some(input) = &self.input {
            self.requests.watch(poll, key(Flow::Requests), &self.socket, input);
        }
        if let Some(output) = &self.output {
            self.replies.watch(poll, key(Flow::Replies), output, &self.socket);
        }
    }

    /// Moves what can be moved in one direction, and passes on its end.
    pub fn advance(&mut self, flow: Flow) {
        let socket = &self.socket;
        match flow {
            Flow::Requests => drop(self.input.take_if(|input| self.requests.turn(socket, input))),
            Flow::Replies => {
                if self.output.take_if(|output| self.replies.turn(output, socket)).is_some() {
                    let _ = socket.shutdown(Shutdown::Write);
                }
            }
        }
    }

    /// Whether both directions are open and wait only for their sources.
    pub fn is_at_rest(&self) -> bool {
        let is_flushed = self.requests.unsent.is_empty() && self.replies.unsent.is_empty();
        is_flushed && self.input.is_some() && self.output.is_some()
    }

    /// For when the run is over: takes in the helper's last output, and no more requests.
    /// Returns its output, if that has not ended.
    pub fn wind_up(&mut self) -> Option<File> {
        // A socket that is closed with unread bytes ends in an error at the other side.
        if self.socket.shutdown(Shutdown::Read).is_ok() {
            let _ = io::copy(&mut &self.socket, &mut io::sink());
        }
        let Pump { buffer, unsent } = &mut self.replies;
        buffer.truncate(unsent.end);
        if let Some(output) = &self.output {
            let _ = output.take(LARGEST_PIPE).read_to_end(buffer);
        }
        unsent.end = buffer.len();
        self.output.take()
    }

    /// Sends as much of the last output as the socket takes, and says whether that was all.
    pub fn deliver(&mut self) -> bool {
        self.replies.flush(&self.socket);
        self.replies.unsent.is_empty()
    }
}

impl Pump {
    fn watch<'a, K>(
        &self,
        poll: &mut Poll<'a, K>,
        key: K,
        source: &'a impl AsFd,
        sink: &'a impl AsFd,
    ) {
        if self.unsent.is_empty() {
            poll.add(key, source.as_fd(), Interest::Read);
        } else {
            poll.add(key, sink.as_fd(), Interest::Write);
        }
    }

    /// Says whether the source has ended.
    fn turn(&mut self, mut source: impl Read, sink: impl Write) -> bool {
        if self.unsent.is_empty() {
            match source.read(&mut self.buffer) {
                Ok(count @ 1..) => self.unsent = 0..count,
                Err(error) if error.kind() == WouldBlock => {}
                Ok(0) | Err(_) => return true,
            }
        }
        self.flush(sink);
        false
    }

    /// What nobody reads any more is dropped, so that its writer can go on to its own end.
    fn flush(&mut self, mut sink: impl Write) {
        if !self.unsent.is_empty() {
            match sink.write(&self.buffer[self.unsent.clone()]) {
                Ok(count) => self.unsent.start += count,
                Err(error) if error.kind() == WouldBlock => {}
                Err(_) => self.unsent = 0..0,
            }
        }
    }
}
