//! The ways in which the `procward` binary becomes a front or a watcher.
//!
//! Each takes over the calling process: it forks, blocks signals and reaps children. They are for
//! that binary alone, and are no stable interface.

mod control;
mod wrapper;

pub use control::serve_control;
pub use wrapper::{Ending, wrap};

use std::path::PathBuf;

use procward_core::process::Pid;
use procward_core::wire::{Capture, CaptureOptions, HelperOptions, Notice, RunId, Spec};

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
    crate::helper::serve(store, spec, options, None, warn)
}

/// Makes a running tree a run.
pub fn adopt(store: &Store, pid: Pid, spec: Spec) -> Result<RunId> {
    let name_lock = reserve_name(store, &spec.tags)?;
    crate::run::adopt(store, pid, spec, name_lock)
}
