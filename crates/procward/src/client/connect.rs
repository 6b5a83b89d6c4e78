//! Finding the daemon, or launching it.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use procward_core::Moment;
use procward_core::wire::{Error, ErrorKind, Machine, RUN_ID_VARIABLE, TOKEN_VARIABLE};
use procward_sys::descriptors;
use procward_sys::machine::now;

use super::line::Line;
use crate::channel::Channel;
use crate::command::{Reaped, cannot_spawn};
use crate::error::{Context, Result};
use crate::protocol::endpoint::{Endpoint, Incumbent};
use crate::protocol::{Build, DaemonIdentity, HandOver};
use crate::record::Lock;
use crate::run;

/// For all of it together: launching, connecting and the handshake.
pub const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const PAUSES: (Duration, Duration) = (Duration::from_micros(250), Duration::from_millis(50));

pub struct Dialer {
    pub endpoint: Endpoint,
    binary: PathBuf,
    machine: Machine,
}

impl Dialer {
    pub fn new(endpoint: Endpoint, binary: PathBuf) -> Result<Self> {
        // A folder that cannot be used would otherwise look like a daemon that does not answer.
        endpoint.ensure_folder()?;
        Ok(Self { endpoint, binary, machine: run::identify()? })
    }

    /// An incumbent that does not answer is waited for, never replaced.
    pub fn dial(&self) -> Result<Line> {
        let deadline = now() + CONNECT_LIMIT;
        let (mut pause, mut launch_lock, mut may_upgrade) = (PAUSES.0, None, true);
        loop {
            let cause = match self.endpoint.incumbent(&self.machine) {
                Incumbent::Alive(incumbent) => {
                    let newer =
                        self.build_newer_than(incumbent.identity.build).filter(|_| may_upgrade);
                    match (Line::open(&self.endpoint, &incumbent, false, deadline)?, newer) {
                        (Ok(line), None) => return Ok(line),
                        // The lock keeps the old daemon's clients from launching their build again.
                        (Ok(mut line), Some(build)) => {
                            may_upgrade = false;
                            self.hold(&mut launch_lock, deadline)?;
                            let _ = line.call(&HandOver { build }, Some(deadline));
                            continue;
                        }
                        (Err(cause), _) => cause,
                    }
                }
                Incumbent::None if launch_lock.is_none() => {
                    self.hold(&mut launch_lock, deadline)?;
                    continue;
                }
                Incumbent::None if now() < deadline => match self.launch(deadline) {
                    Err(error) if error.kind != ErrorKind::NameTaken => return Err(error),
                    _ => {
                        may_upgrade = false;
                        continue;
                    }
                },
                Incumbent::None => "each one that was launched went away".into(),
                Incumbent::Unknown(cause) => cause,
            };
            if now() >= deadline {
                return Err(self.timed_out(&cause));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(PAUSES.1);
        }
    }

    fn timed_out(&self, cause: &str) -> Error {
        ErrorKind::TimedOut.because(self.endpoint.advice(cause))
    }

    /// Of fifty clients that find no daemon, one launches it.
    fn hold(&self, lock: &mut Option<Lock>, deadline: Moment) -> Result<()> {
        if lock.is_none() {
            *lock = Some(
                self.endpoint
                    .store
                    .lock(&format!("launch-v{}", self.endpoint.protocol), deadline.since(now()))?,
            );
        }
        Ok(())
    }

    /// The build that we would launch, if it is another and newer file than the daemon's.
    fn build_newer_than(&self, running: Build) -> Option<Build> {
        let in_path = || {
            std::env::split_paths(&std::env::var_os("PATH")?)
                .find_map(|folder| Build::of(&folder.join(&self.binary)))
        };
        let ours =
            if self.binary.components().count() > 1 { Build::of(&self.binary) } else { in_path() };
        ours.filter(|ours| *ours > running && ours.written_at_ms != running.written_at_ms)
    }

    /// Returns once the daemon has published itself. One that does not is ended.
    fn launch(&self, deadline: Moment) -> Result<()> {
        let mut command = crate::command::procward(&self.binary);
        let (ours, theirs) = UnixStream::pair().context("make a socket")?;
        let fd = descriptors::pass(&mut command, theirs.into()).context("pass a socket")?;
        command.args(["daemon", "serve", "--ready-fd", &fd.to_string()]);
        command
            .env("PROCWARD_DIR", self.endpoint.store.runtime())
            .env_remove(TOKEN_VARIABLE)
            .env_remove(RUN_ID_VARIABLE);
        let spawned =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut child = spawned.map_err(|cause| cannot_spawn(&command, &cause))?;
        drop(command);
        let message =
            Channel::new(ours).with_limit(64 << 10).wait(Some(deadline), Channel::receive_line);
        let ready = match message
            .and_then(|line| serde_json::from_slice::<Result<DaemonIdentity>>(&line).ok())
        {
            Some(Ok(identity)) if identity.protocol == self.endpoint.protocol => Ok(()),
            Some(Err(error)) => Err(error),
            _ => Err(ErrorKind::Failed.because(format!(
                "{} did not become a daemon of protocol {}",
                self.binary.display(),
                self.endpoint.protocol
            ))),
        };
        if ready.is_err() {
            // An unreaped child's PID cannot have been reused.
            let _ = child.kill().and_then(|()| child.wait());
        }
        drop(Reaped(Some(child)));
        ready
    }
}
