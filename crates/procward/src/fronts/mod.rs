//! The ways in which the `procward` binary becomes a front or a watcher.
//!
//! Each takes over the calling process: it forks, blocks signals and reaps children. They are for
//! that binary alone, and are no stable interface.

mod control;
mod wrapper;

pub use control::serve_control;
pub use wrapper::{Ending, wrap};

use procward_core::process::Pid;
use procward_core::wire::{Capture, CaptureOptions, Notice, RunId, Spec};

use crate::capture::Capturer;
use crate::error::Result;
use crate::ops::reserve_name;
use crate::record::Store;

/// Runs a command for its output. `tell` gets warnings, and output as it arrives; its failure
/// cancels the capture.
pub fn capture(
    store: &Store,
    spec: &Spec,
    options: &CaptureOptions,
    mut tell: impl FnMut(Notice) -> Result<()>,
) -> Result<Capture> {
    let mut capturer = Capturer::start(store, spec, options, reserve_name(store, &spec.tags)?)?;
    capturer.finish(&mut None, &mut |_, notice| tell(notice))
}

/// Makes a running tree a run.
pub fn adopt(store: &Store, pid: Pid, spec: Spec) -> Result<RunId> {
    let name_lock = reserve_name(store, &spec.tags)?;
    crate::run::adopt(store, pid, spec, name_lock)
}
