//! The program inside a session. It takes orders on a socket, so that no terminal carries them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use procward_sys::terminal::{self, SavedModes};
use procward_testkit::wait_readable;
use serde::{Deserialize, Serialize};

use crate::actors::{self, Actor};
use crate::window::{COLUMNS, ROWS};

pub const PROMPT: &str = "tenant$";

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Print a file, as `cat` would, and then a marker.
    Print { file: PathBuf, marker: String },
    /// Make the terminal raw, and echo its keys from now on.
    Echo,
}

/// Dropping it makes the program exit, unless that echoes.
pub struct Tenant(UnixStream);

impl Tenant {
    /// Has `start` start the program, and returns once that has printed its prompt.
    pub fn start<T>(start: impl FnOnce(&Command) -> Result<T>) -> Result<(Self, T)> {
        let door = Door::open()?;
        let started = start(&door.command)?;
        Ok((door.admit()?, started))
    }

    pub fn order(&mut self, order: &Order) -> Result<()> {
        Ok(self.0.write_all((serde_json::to_string(order)? + "\n").as_bytes())?)
    }

    /// Waits until the last order is carried out, and says whether the terminal had our size.
    pub fn await_done(&mut self) -> Result<bool> {
        let mut has_size = [0];
        wait_readable("the end of an order", &self.0);
        ensure!(self.0.read(&mut has_size)? == 1, "the session's program has exited");
        Ok(has_size == [1])
    }
}

/// Where tenants report.
pub struct Door {
    listener: UnixListener,
    /// Starts one.
    pub command: Command,
}

impl Door {
    pub fn open() -> Result<Self> {
        let path = std::path::absolute("door")?;
        let _ = std::fs::remove_file(&path);
        Ok(Self { listener: UnixListener::bind(&path)?, command: Actor::Tenant(path).command()? })
    }

    pub fn admit(&self) -> Result<Tenant> {
        wait_readable("a session's program", &self.listener);
        Ok(Tenant(self.listener.accept()?.0))
    }
}

pub fn be_tenant(door: &Path) -> Result<()> {
    let mut output = io::stdout();
    output.write_all(PROMPT.as_bytes()).and_then(|()| output.flush())?;
    let socket = UnixStream::connect(door)?;
    let has_size = || terminal::size(io::stdout()) == Some((COLUMNS, ROWS));
    let report_done = || (&socket).write_all(&[has_size().into()]);
    for line in BufReader::new(&socket).lines() {
        match serde_json::from_str(&line?)? {
            Order::Print { file, marker } => {
                let log = BufReader::with_capacity(128 << 10, File::open(file)?);
                io::copy(&mut log.chain(marker.as_bytes()), &mut output)?;
                output.flush()?;
                report_done()?;
            }
            Order::Echo => {
                let modes = SavedModes::now().context("no terminal")?;
                modes.make_raw()?;
                report_done()?;
                actors::echo()?;
            }
        }
    }
    Ok(())
}
