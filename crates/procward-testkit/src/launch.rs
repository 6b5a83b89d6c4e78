//! Starting commands and checking how they end.

use std::io::{self, Read, Write};
use std::ops::Deref;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus};

use rustix::process::Signal;
use serde_json::Value;

use crate::process::Process;
use crate::stream::{Stream, parse_json};
use crate::terminal::Terminal;

/// The ways to start a command that [`World`](crate::World) made.
pub trait Launch {
    /// Starts it.
    fn start(&mut self) -> Running;

    /// Starts it as the leader of a session on a new 80x24 terminal.
    fn start_in_terminal(&mut self) -> Terminal;

    /// Runs it to the end, with no input.
    #[track_caller]
    fn run(&mut self) -> Finished {
        let mut running = self.start();
        running.stdin = None;
        running.finish()
    }

    /// Runs it, demands success, and returns the JSON that it printed.
    #[track_caller]
    fn json(&mut self) -> Value {
        self.run().assert_code(0).json()
    }
}

impl Launch for Command {
    #[track_caller]
    fn start(&mut self) -> Running {
        let mut child = self.spawn().unwrap_or_else(|error| panic!("start {self:?}: {error}"));
        Running {
            process: Process::new(child.id()),
            stdin: child.stdin.take(),
            stdout: stream_of(child.stdout.take()),
            stderr: stream_of(child.stderr.take()),
            child,
        }
    }

    fn start_in_terminal(&mut self) -> Terminal {
        Terminal::start(self)
    }
}

fn stream_of(pipe: Option<impl Read + Send + 'static>) -> Stream {
    pipe.map_or_else(|| Stream::new(io::empty()), Stream::new)
}

/// A child of the test. It dereferences to its [`Process`].
pub struct Running {
    /// Its input. Set this to `None` to close it.
    pub stdin: Option<ChildStdin>,
    /// Its output.
    pub stdout: Stream,
    /// Its errors.
    pub stderr: Stream,
    process: Process,
    child: Child,
}

impl Running {
    /// Writes to its input.
    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin.as_ref().expect("an open input").write_all(bytes.as_ref()).unwrap();
    }

    /// Waits for its exit. Its input stays open, and others may still hold its output.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        self.process.wait_gone();
        self.child.wait().unwrap()
    }

    /// Waits for its exit and for the end of its output. Its input stays open until then.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        let (status, bytes) = (self.wait(), self.stdout.rest());
        Finished {
            status,
            stdout: String::from_utf8_lossy(&bytes).into(),
            stderr: String::from_utf8_lossy(&self.stderr.rest()).into(),
            bytes,
        }
    }
}

impl Deref for Running {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

/// How a command ended, and the output that the test had not taken yet.
pub struct Finished {
    /// Its status.
    pub status: ExitStatus,
    /// Its output.
    pub stdout: String,
    /// Its output, exactly.
    pub bytes: Vec<u8>,
    /// Its errors.
    pub stderr: String,
}

impl Finished {
    /// Demands this exit code.
    #[track_caller]
    pub fn assert_code(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected code {code}, got {self:?}");
        self
    }

    /// Demands death by this signal.
    #[track_caller]
    pub fn assert_signal(self, signal: Signal) -> Self {
        assert!(self.status.signal() == Some(signal.as_raw()), "expected {signal:?}, got {self:?}");
        self
    }

    /// Demands this text among its errors.
    #[track_caller]
    pub fn assert_says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr, got {self:?}");
        self
    }

    /// Its output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse_json(&self.bytes)
    }
}

impl std::fmt::Debug for Finished {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { status, stdout, stderr, .. } = self;
        write!(formatter, "{status}\nstdout: {stdout:.4000}\nstderr: {stderr:.4000}")
    }
}
