//! Small jobs that outlast the process that has them. Each is done by a process of its own, which
//! sleeps until it can finish.

use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use procward_core::wire::{ErrorKind, RunId};
use procward_sys::machine::now;
use procward_sys::poll::{self, Interest};
use procward_sys::{descriptors, this_process};
use serde::{Deserialize, Serialize};

use crate::binary;
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{Folders, Store};

const START_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub enum Chore {
    /// Read these outputs to their end, so that the spared programs that have them can write.
    Drain(Vec<RawFd>),
    /// Remove this run's scratch folder when the programs that it spared are gone.
    RemoveScratch(RunId),
    /// Stay in this login for as long as sessions need it.
    HoldLogin,
}

/// What the new process is told.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub folders: Folders,
    pub chore: Chore,
}

/// Returns once the new process is a registered service, and so a member of no run. This is for
/// the `procward` binary alone.
pub fn start(store: &Store, chore: Chore) -> Result<()> {
    assign(store, binary::command(this_process::own_executable()), chore)
}

/// Leaves a reader on those of a finished run's outputs that somebody can still write to.
pub fn drain(store: &Store, mut outputs: Vec<File>) -> Result<()> {
    outputs.retain(|output| !poll::wait_for(output, Interest::Closed, Some(now())));
    if outputs.is_empty() {
        return Ok(());
    }
    let mut command = binary::command(this_process::own_executable());
    let passed = outputs.into_iter().map(|output| descriptors::pass(&mut command, output.into()));
    let numbers = passed.collect::<Result<_, _>>().context("pass on an output")?;
    assign(store, command, Chore::Drain(numbers))
}

fn assign(store: &Store, mut command: Command, chore: Chore) -> Result<()> {
    let (ours, theirs) = UnixStream::pair().context("make a socket")?;
    let fd = descriptors::pass(&mut command, theirs.into()).context("pass a socket")?;
    command.args(["chore", &fd.to_string()]).env_clear().current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let child = binary::Reaped(Some(command.spawn().context("start a process")?));
    drop(command);
    let mut channel = Channel::new(ours);
    channel.send(&Assignment { folders: store.folders(), chore });
    let answer = channel.wait(Some(now() + START_TIMEOUT), Channel::receive::<Result<()>>);
    let answer = answer.ok_or_else(|| ErrorKind::Failed.because("a new process did not answer"))?;
    child.wait();
    answer
}
