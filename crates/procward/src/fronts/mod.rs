//! The ways in which the `procward` binary becomes a front, a watcher or a daemon.
//!
//! Each takes over the calling process: it forks, blocks signals and reaps children. They are for
//! that binary alone, and are no stable interface.

mod control;
mod helper;
mod service;
mod wrapper;

pub use crate::daemon::Options as DaemonOptions;
pub use crate::placement::lend_login;
pub use control::serve_control;
pub use service::{serve_api, serve_chore, serve_daemon, serve_host};
pub use wrapper::{Ending, wrap};

use std::os::fd::{AsFd, RawFd};
use std::path::PathBuf;

use procward_core::process::{Pid, Signal};
use procward_core::wire::{
    CaptureOptions, Captured, ErrorKind, HelperOptions, Notice, Owner, RunId, Spec, Task,
};
use procward_sys::signals::Inbox;
use procward_sys::{descriptors, this_process};

use crate::capture::{Audience, Capturer, Printer, may_yield};
use crate::channel::Channel;
use crate::command::Command;
use crate::error::{Context, Result};
use crate::ops::{reserve_name, reserve_name_after};
use crate::record::Store;

/// Runs a command for its output. `render` gets warnings, and output as it arrives, and returns
/// what to print of each. A failure to print that cancels the capture.
pub fn capture(
    store: &Store,
    spec: &Spec,
    options: CaptureOptions,
    render: impl FnMut(Notice) -> Vec<u8>,
) -> Result<Captured> {
    let mut printer = Printer::new(render);
    if may_yield(spec, &options) {
        return capture_apart(spec.clone(), options, printer);
    }
    let mut capturer =
        Capturer::start(store, spec, options, || reserve_name(store, spec), &mut printer)?;
    let capture = capturer.finish(&mut printer)?;
    printer.finish().context("write the output")?;
    capture
        .map(Captured::Finished)
        .ok_or_else(|| ErrorKind::Failed.because("the capture yielded unasked"))
}

/// The front has to outlive this process, so it is another one, which finds the same store.
fn capture_apart(
    mut spec: Spec,
    options: CaptureOptions,
    mut printer: Printer<impl FnMut(Notice) -> Vec<u8>>,
) -> Result<Captured> {
    if spec.policy.owner == Owner::Default {
        spec.policy.owner = this_process::parent().map_or(Owner::None, Owner::Pid);
    }
    let cancel = Inbox::of(&[Signal::Int, Signal::Term, Signal::Hup, Signal::Quit])
        .context("receive signals")?;
    let mut command = Command::from(spec);
    let front = command.binary(this_process::own_executable()).start(Task::Capture(options))?;
    front.attend_capture(Some(cancel.as_fd()), |notice| {
        printer.tell(notice);
        match printer.next_order() {
            Some(_) => Err(ErrorKind::Failed.because("cannot write the output")),
            None => printer.finish().context("write the output"),
        }
    })
}

fn inherited_channel(fd: RawFd) -> Result<Channel> {
    Ok(Channel::new(descriptors::take_inherited(fd).context("use the descriptor")?.into()))
}

/// How a helper ended.
#[derive(Debug)]
pub struct HelperEnding {
    /// What any wrapped command leaves.
    pub ending: Ending,
    /// Whether the time to claim it ran out.
    pub was_unclaimed: bool,
    /// Its standard error, if it wrote any.
    pub log: Option<PathBuf>,
}

/// Serves a command to the one client that claims it.
pub fn helper(
    store: &Store,
    spec: &Spec,
    options: &HelperOptions,
    warn: impl Fn(&str),
) -> Result<HelperEnding> {
    helper::serve(store, spec, options, None, warn)
}

/// Makes a running tree a run.
pub fn adopt(store: &Store, pid: Pid, spec: Spec) -> Result<RunId> {
    let rehearse = |_: &_| crate::run::check_adoptable(store, pid, &spec);
    let name_lock = reserve_name_after(store, &spec.tags, rehearse)?;
    crate::run::adopt(store, pid, spec, name_lock)
}
