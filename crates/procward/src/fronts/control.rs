//! The front that a library starts, and drives through a descriptor.

use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;

use procward_core::wire::{CONTROL_VERSION, CaptureOptions, ErrorKind, Notice, Opening, Spec};
use procward_sys::descriptors::{self, Stderr};
use serde::Deserialize;

use super::wrapper::{self, Ending};
use crate::capture::Capturer;
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::ops::reserve_name;
use crate::record::Store;

/// Reads an [`Opening`] from the descriptor and carries it out. Failures are reported there.
pub fn serve_control(store: &Store, fd: RawFd) -> Result<Ending> {
    let socket =
        UnixStream::from(descriptors::take_inherited(fd).context("use the control descriptor")?);
    let mut for_failure = Channel::new(socket.try_clone().context("use the control descriptor")?);
    let mut control = Channel::new(socket);
    let served =
        read_opening(&mut control).and_then(|Opening { spec, capture, helper, .. }| {
            match (capture, helper) {
                (Some(_), Some(_)) => {
                    Err(ErrorKind::Invalid.because("a helper cannot be captured"))
                }
                (Some(options), None) => {
                    serve_capture(store, &spec, &options, control).map(|()| Ending::default())
                }
                (None, Some(options)) => {
                    crate::helper::serve(store, &spec, &options, Some(control), |_| {})
                        .map(|served| served.ending)
                }
                (None, None) => wrapper::start(store, &spec, Some(control))
                    .map(|front| wrapper::stand_in(front, Stderr::Release, |_| {})),
            }
        });
    Ok(served.unwrap_or_else(|error| {
        for_failure.send(&Notice::Failed(error.clone()));
        Ending { failure: Some(error), ..Ending::default() }
    }))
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
    options: &CaptureOptions,
    control: Channel,
) -> Result<()> {
    let mut capturer = Capturer::start(store, spec, options, reserve_name(store, &spec.tags)?)?;
    // A reader that falls behind holds up the command, as it would through a pipe.
    let mut tell = |control: &mut Option<Channel>, notice: Notice| {
        control.iter_mut().for_each(|control| {
            control.send(&notice);
            control.flush_until(None);
        });
        Ok(())
    };
    let mut control = Some(control);
    let capture = capturer.finish(&mut control, &mut tell)?;
    tell(&mut control, Notice::Captured(Box::new(capture)))
}
