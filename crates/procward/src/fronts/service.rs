//! The daemon and the host.

use std::os::fd::RawFd;

use procward_sys::descriptors::{self, Stderr};

use super::inherited_channel;
use crate::channel::Channel;
use crate::daemon::{Daemon, Options};
use crate::error::Result;
use crate::ops::reserve_name;
use crate::record::Store;
use crate::session::{self, Opening};

/// Serves as a daemon until it retires. A launcher is told on `ready` how the start went.
pub fn serve_daemon(store: &Store, options: Options, ready: Option<RawFd>) -> Result<()> {
    let launcher = ready.map(inherited_channel).transpose()?;
    descriptors::release_inherited(Stderr::Keep);
    let daemon = Daemon::start(store, options);
    launcher
        .into_iter()
        .for_each(|mut launcher| launcher.send(&daemon.as_ref().map(Daemon::identity)));
    daemon.map(Daemon::serve)
}

/// Serves as the host of the session that is described on the descriptor.
pub fn serve_host(fd: RawFd) -> Result<()> {
    let mut launcher = inherited_channel(fd)?;
    if let Some(opening) = launcher.wait(None, Channel::receive::<Opening>) {
        let (store, tags) =
            (Store::from_folders(opening.store.clone()), opening.start.spec.tags.clone());
        session::serve(opening, launcher, || reserve_name(&store, &tags));
    }
    Ok(())
}
