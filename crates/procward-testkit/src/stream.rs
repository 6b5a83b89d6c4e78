//! Output that a test waits for.

use std::io::Read;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::Value;

use crate::process::Process;
use crate::wait::PATIENCE;

/// Output, read in the background so that its writer never blocks. Each method takes what it
/// returns from the front.
pub struct Stream {
    chunks: Receiver<Vec<u8>>,
    unread: Vec<u8>,
}

impl Stream {
    /// Starts to read a pipe, a socket or a terminal.
    pub fn new(mut source: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { chunks, unread: Vec::new() }
    }

    /// Waits for `text`, and returns what came before it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let (deadline, mut searched) = (Instant::now() + PATIENCE, 0);
        loop {
            let mut windows = self.unread[searched..].windows(text.len());
            if let Some(offset) = windows.position(|window| window == text.as_bytes()) {
                let before = String::from_utf8_lossy(&self.unread[..searched + offset]).into();
                self.unread.drain(..searched + offset + text.len());
                return before;
            }
            searched = self.unread.len().saturating_sub(text.len());
            let goes_on = self.receive(&format!("{text:?}"), deadline);
            assert!(goes_on, "the output ended without {text:?}, after {:?}", self.tail());
        }
    }

    /// The next line, without its ending.
    #[track_caller]
    pub fn line(&mut self) -> String {
        self.expect("\n").trim_end_matches('\r').into()
    }

    /// The next line, as JSON.
    #[track_caller]
    pub fn json(&mut self) -> Value {
        parse_json(self.line().as_bytes())
    }

    /// The process whose PID is the next line.
    #[track_caller]
    pub fn process(&mut self) -> Process {
        let line = self.line();
        Process::new(line.parse().unwrap_or_else(|_| panic!("{line:?} is no PID")))
    }

    /// Waits for the end, and returns everything up to it.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<u8> {
        let deadline = Instant::now() + PATIENCE;
        while self.receive("the end of the output", deadline) {}
        std::mem::take(&mut self.unread)
    }

    /// Returns false at the end.
    #[track_caller]
    fn receive(&mut self, what: &str, deadline: Instant) -> bool {
        let time_left = deadline.checked_duration_since(Instant::now());
        match time_left.map(|time| self.chunks.recv_timeout(time)) {
            Some(Ok(chunk)) => self.unread.extend(chunk),
            Some(Err(RecvTimeoutError::Disconnected)) => return false,
            _ => panic!("gave up waiting for {what}, after {:?}", self.tail()),
        }
        true
    }

    fn tail(&self) -> String {
        String::from_utf8_lossy(&self.unread[self.unread.len().saturating_sub(2000)..]).into()
    }
}

#[track_caller]
pub(crate) fn parse_json(bytes: &[u8]) -> Value {
    match serde_json::from_slice(bytes) {
        Ok(value) => value,
        Err(error) => panic!("{error} in {:?}", String::from_utf8_lossy(bytes)),
    }
}
