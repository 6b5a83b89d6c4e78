//! The front that a library starts, and drives through a descriptor.

use std::os::fd::RawFd;

use procward_core::process::Pid;
use procward_core::wire::{
    CONTROL_VERSION, CaptureOptions, ErrorKind, Notice, Opening, Pids, Spec, Task,
};
use procward_sys::descriptors::{self, Stderr};
use procward_sys::handle::Handle;
use procward_sys::poll::{self, Interest};
use procward_sys::{children, this_process};
use serde::Deserialize;

use super::inherited_channel;
use super::wrapper::{self, Ending};
use crate::capture::{Audience, Capturer, Library, may_yield};
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::ops::reserve_name;
use crate::record::Store;
use crate::run::ancestors_from;

/// Reads an [`Opening`] from the descriptor and carries it out. Failures are reported there.
pub fn serve_control(store: &Store, fd: RawFd) -> Result<Ending> {
    let mut control = inherited_channel(fd)?;
    let mut for_failure = control.another().context("use the control descriptor")?;
    let served = read_opening(&mut control).and_then(|Opening { spec, task, .. }| match task {
        Task::Wrap => wrapper::start(store, &spec, Some(control))
            .map(|front| wrapper::stand_in(front, Stderr::Release, |_| {})),
        Task::Capture(options) => {
            serve_capture(store, &spec, options, control).map(|()| Ending::default())
        }
        Task::Helper(options) => {
            super::helper::serve(store, &spec, &options, Some(control), |_| {})
                .map(|served| served.ending)
        }
        Task::Adopt(pid) => {
            leave_tree(pid).and_then(|()| super::adopt(store, pid, spec)).map(|id| {
                control.send(&Notice::Started {
                    id,
                    pids: Pids { root: Some(pid), ..Pids::default() },
                });
                Ending::default()
            })
        }
    });
    Ok(served.unwrap_or_else(|error| {
        for_failure.send(&Notice::Failed(error.clone()));
        Ending { failure: Some(error), ..Ending::default() }
    }))
}

/// A library may have its own process adopted, and a watcher must stand outside its tree.
fn leave_tree(root: Pid) -> Result<()> {
    let me = this_process::pid();
    if !ancestors_from(Some(me)).contains(&root) {
        return Ok(());
    }
    let former_self = Handle::open(me).context("leave the caller")?;
    children::detach().context("leave the caller")?;
    poll::wait_for(&former_self, Interest::Read, None);
    Ok(())
}

fn read_opening(control: &mut Channel) -> Result<Opening> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let line = control.wait(None, Channel::receive_line).unwrap_or_default();
    let invalid = |cause| ErrorKind::Invalid.because(format!("bad opening message: {cause}"));
    match serde_json::from_slice::<Versioned>(&line).map_err(invalid)?.version {
        CONTROL_VERSION => serde_json::from_slice(&line).map_err(invalid),
        other => Err(ErrorKind::Unsupported.because(format!(
            "the library speaks control version {other} and this procward {CONTROL_VERSION}; upgrade procward"
        ))),
    }
}

fn serve_capture(
    store: &Store,
    spec: &Spec,
    options: CaptureOptions,
    channel: Channel,
) -> Result<()> {
    let mut library = Library { channel, is_needed: may_yield(spec, &options) };
    let mut capturer =
        Capturer::start(store, spec, options, || reserve_name(store, spec), &mut library)?;
    if let Some(capture) = capturer.finish(&mut library)? {
        library.tell(Notice::Captured(Box::new(capture)));
        capturer.deliver(&mut library);
        return Ok(());
    }
    let (yielded, host) = capturer.into_host()?;
    descriptors::release_inherited(Stderr::Release);
    library.tell(Notice::Yielded(Box::new(yielded)));
    host.with_launcher(library.channel).serve();
    Ok(())
}
