//! The user's end of a terminal. It takes bytes as fast as they come, and draws nothing.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::process::{Child, Command};

use anyhow::{Result, ensure};
use procward_sys::terminal;
use procward_testkit::wait_readable;

use crate::programs::{peer, wrapping};

pub const COLUMNS: u16 = 120;
pub const ROWS: u16 = 40;

/// Dropping it kills and reaps its program.
pub struct Window {
    master: File,
    program: Child,
    /// Only what the program has printed since the last [`Self::expect`] began.
    pub shown: Vec<u8>,
}

impl Window {
    pub fn open(command: &Command) -> Result<Self> {
        let (master, side) = terminal::open_pty(COLUMNS, ROWS)?;
        let mut leader = wrapping(peer("setsid", "--ctty")?, command);
        let program =
            leader.stdin(side.try_clone()?).stdout(side.try_clone()?).stderr(side).spawn()?;
        Ok(Self { master, program, shown: Vec::new() })
    }

    pub fn type_in(&mut self, keys: &str) -> Result<()> {
        Ok(self.master.write_all(keys.as_bytes())?)
    }

    /// Reads until `text` has come.
    pub fn expect(&mut self, text: &str) -> Result<()> {
        self.shown.clear();
        loop {
            let searched = self.shown.len().saturating_sub(text.len());
            ensure!(self.read(), "no '{text}' in: {}", String::from_utf8_lossy(&self.shown));
            if memchr::memmem::find(&self.shown[searched..], text.as_bytes()).is_some() {
                return Ok(());
            }
        }
    }

    /// Reads until the program has exited with success.
    pub fn finish(&mut self) -> Result<()> {
        while self.read() {}
        ensure!(self.program.wait()?.success(), "{}", String::from_utf8_lossy(&self.shown));
        Ok(())
    }

    /// Waits for more output, and says whether the terminal is still open.
    fn read(&mut self) -> bool {
        let mut buffer = [0; 4096];
        loop {
            match self.master.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    wait_readable("output", &self.master)
                }
                Ok(0) | Err(_) => return false,
                Ok(count) => {
                    self.shown.extend(&buffer[..count]);
                    return true;
                }
            }
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.program.kill().and_then(|()| self.program.wait());
    }
}
