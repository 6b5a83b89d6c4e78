//! The processes that serve in the background: the daemon, a host and those that do a chore.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::RawFd;

use procward_sys::children;
use procward_sys::descriptors::{self, Stderr};
use procward_sys::poll::Poll;
use procward_sys::table::System;
use procward_sys::{cgroup, this_process};

use super::inherited_channel;
use crate::channel::Channel;
use crate::chore::{Assignment, Chore};
pub use crate::daemon::serve_api;
use crate::daemon::{Daemon, Options};
use crate::error::{Context, Result};
use crate::record::{Service, Store, identify};
use crate::session::{self, Opening};
use crate::{ops, placement, run};

/// Serves as a daemon until it retires. A launcher is told on `ready` how the start went.
pub fn serve_daemon(store: &Store, options: Options, ready: Option<RawFd>) -> Result<()> {
    let launcher = ready.map(inherited_channel).transpose()?;
    descriptors::release_inherited(Stderr::Keep);
    let daemon = Daemon::start(store, options);
    if let Some(mut launcher) = launcher {
        launcher.send(&daemon.as_ref().map(Daemon::identity));
    }
    daemon.map(Daemon::serve)
}

/// Serves as the host of the session that is described on the descriptor.
pub fn serve_host(fd: RawFd) -> Result<()> {
    let mut launcher = inherited_channel(fd)?;
    descriptors::release_inherited(Stderr::Release);
    children::detach().context("leave the caller")?;
    if let Some(opening) = launcher.wait(None, Channel::receive::<Opening>) {
        session::serve(opening, launcher, ops::reserve_for_session);
    }
    Ok(())
}

/// Does the chore that is described on the descriptor.
pub fn serve_chore(fd: RawFd) -> Result<()> {
    let mut launcher = inherited_channel(fd)?;
    let Some(Assignment { folders, chore }) = launcher.wait(None, Channel::receive) else {
        return Ok(());
    };
    let mut outputs = Vec::new();
    if let Chore::Drain(numbers) = &chore {
        for number in numbers {
            outputs.push(descriptors::take_inherited(*number).context("use an output")?.into());
        }
    }
    descriptors::release_inherited(Stderr::Release);
    children::detach().context("leave the caller")?;
    let store = Store::from_folders(folders);
    let service = Service::new(identify()?, run::this_process(&System::default())?.identity, None);
    // Where it cannot register, it ends with the run around it, if there is one.
    let _ = (store.register(&service), cgroup::leave_leases());
    let mut begin = |title| {
        this_process::set_title(title);
        launcher.send(&Ok::<(), crate::Error>(()));
        launcher.hang_up();
    };
    match chore {
        Chore::Drain(_) => {
            begin("procward drain");
            discard_until_closed(outputs);
        }
        Chore::RemoveScratch(id) => {
            begin("procward tidy");
            run::await_spared_and_remove_scratch(&store, &id);
        }
        Chore::HoldLogin => {
            let held = placement::become_holder(&store);
            begin("procward login");
            if let Ok(held) = held {
                placement::hold_login(&store, held);
            }
        }
    }
    store.unregister(&service);
    Ok(())
}

fn discard_until_closed(mut outputs: Vec<File>) {
    let mut buffer = vec![0; 64 << 10];
    while !outputs.is_empty() {
        let mut poll = Poll::default();
        for output in &outputs {
            poll.read((), Some(output));
        }
        poll.wait(None);
        outputs.retain_mut(|output| match output.read(&mut buffer) {
            Ok(count) => count > 0,
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        });
    }
}
