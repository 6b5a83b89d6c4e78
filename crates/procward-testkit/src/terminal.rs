//! A pseudo-terminal, driven as a person would.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;

use procward_sys::terminal;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use crate::launch::{Launch, Running};
use crate::stream::Stream;

/// A terminal and the program that leads its session. Dropping it hangs up.
pub struct Terminal {
    /// The session's leader.
    pub leader: Running,
    /// Everything that the terminal shows, echo and escapes included.
    pub output: Stream,
    master: Arc<File>,
    /// Closing this makes the reader let go of the master.
    line: UnixStream,
}

impl Terminal {
    pub(crate) fn start(command: &Command) -> Self {
        let (master, side) = terminal::open_pty(80, 24).unwrap();
        let mut leader = Command::new("setsid");
        leader.arg("--ctty").arg(command.get_program()).args(command.get_args());
        leader.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => leader.env(name, value),
                None => leader.env_remove(name),
            };
        }
        leader.stdin(side.try_clone().unwrap()).stdout(side.try_clone().unwrap()).stderr(side);
        let (master, (line, far_end)) = (Arc::new(master), UnixStream::pair().unwrap());
        let output = Stream::new(Reader { master: master.clone(), line: far_end });
        Self { leader: leader.start(), output, master, line }
    }

    /// Types keys: `"\x03"` is Ctrl-C, `"\x1a"` is Ctrl-Z and `"\r"` is Enter.
    #[track_caller]
    pub fn type_keys(&self, keys: impl AsRef<[u8]>) {
        let mut keys = keys.as_ref();
        crate::wait_until("the terminal to take the keys", || {
            match (&*self.master).write(keys) {
                Ok(length) => keys = &keys[length..],
                Err(error) => assert_eq!(error.kind(), io::ErrorKind::WouldBlock, "{error}"),
            }
            keys.is_empty()
        });
    }

    /// Types a line and Enter.
    #[track_caller]
    pub fn type_line(&self, line: &str) {
        self.type_keys(format!("{line}\r"));
    }

    /// Waits until it shows `text`, and returns what came before.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        self.output.expect(text)
    }

    /// The process group in its foreground.
    pub fn foreground(&self) -> Option<u32> {
        terminal::foreground(&*self.master).map(|group| group.get() as u32)
    }

    /// Changes its size.
    pub fn resize(&self, columns: u16, rows: u16) {
        terminal::resize(&*self.master, columns, rows).unwrap();
    }

    /// Closes it, as closing a window does, and returns the leader.
    pub fn hang_up(self) -> Running {
        drop(self.line);
        self.leader
    }
}

struct Reader {
    master: Arc<File>,
    line: UnixStream,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let mut watched =
                [PollFd::new(&self.line, PollFlags::IN), PollFd::new(&*self.master, PollFlags::IN)];
            retry_on_intr(|| poll(&mut watched, None))?;
            if !watched[0].revents().is_empty() {
                return Ok(0);
            }
            match (&*self.master).read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }
}
