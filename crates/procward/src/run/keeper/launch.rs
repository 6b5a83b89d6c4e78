//! The keeper's first duty: the root runs only once it is leased, guarded and on record.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use procward_core::keeper::KeeperState;
use procward_core::lifetime::Event;
use procward_core::process::{Member, Pinned};
use procward_core::wire::{ErrorKind, Leftovers, Notice, OsText, Policy, Record};
use procward_sys::cgroup::Lease;
use procward_sys::descriptors::{self, Stderr};

use procward_sys::lifeline::{Anchor, Lifeline};
use procward_sys::machine::now;
use procward_sys::signals::Inheritance;
use procward_sys::spawn::{Gate, Image, Stdio};
use procward_sys::table::System;
use procward_sys::{children, files, procfs, this_process};

use super::{Job, Listeners, Watched};
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{NameLock, Store};
use crate::run::prepare::{self, Prepared};
use crate::run::upkeep::Upkeep;
use crate::run::{Custody, FrontKind};

/// What the front hands to the keeper.
pub struct KeeperConfig<'a> {
    pub policy: &'a Policy,
    pub kind: FrontKind,
    pub prepared: Prepared,
    pub image: Image,
    pub stdio: Stdio,
    pub signals: Inheritance,
    pub name_lock: Option<NameLock>,
    pub lifeline: (Lifeline, Anchor),
}

pub(super) struct Launched {
    pub state: KeeperState,
    pub custody: Custody,
    pub job: Job,
    pub upkeep: Upkeep,
    pub watched: Watched,
}

pub(super) fn launch(
    store: &Store,
    config: KeeperConfig<'_>,
    front: &Pinned<'_, System>,
    listeners: &mut Listeners,
) -> Result<Launched> {
    let KeeperConfig { policy, kind, prepared, image, stdio, signals, name_lock, lifeline } =
        config;
    let Prepared { mut record, owner } = prepared;
    let table = System::default();
    this_process::set_title(&record.id.keeper_name());
    children::adopt_orphans().context("become a subreaper")?;
    let me = prepare::this_process(&table)?;
    let lost =
        |whom| ErrorKind::Failed.because(format!("the {whom} died before the command started"));
    let front_member = Member::kin(&table, &me, front).ok_or_else(|| lost("front"))?;
    let front_handle = front.handle().try_clone().context("watch the front")?;
    let mut state = KeeperState::new(policy, record.kind, now());
    let input = watch_input(policy, &mut state)?;
    record.keeper = me.identity;

    let lease = listeners
        .front
        .wait(None, Channel::receive::<Option<OsText>>)
        .ok_or_else(|| lost("front"))?;
    let mut lease = Provisional(lease.and_then(|path| Lease::at(path.0.into())));
    let stdio = match stdio {
        Stdio::Terminal(side) if policy.leftovers != Leftovers::Stop => {
            Stdio::LastingTerminal(side)
        }
        stdio => stdio,
    };
    let before_fork = now();
    let gate = Gate::fork(image, stdio, signals, lease.0.as_ref()).context("start the command")?;
    let mut lease = Provisional(lease.0.take_if(|_| gate.is_leased));
    let root = procfs::start_of_newborn(gate.pid, before_fork)
        .and_then(|started_ms| me.newborn(gate.pid, started_ms).ok());
    let root = root.ok_or_else(|| ErrorKind::Failed.because("cannot pin the command's process"))?;
    let root_member = Member::kin(&table, &me, &root).ok_or_else(|| lost("command's process"))?;
    let job = Job::apart(kind, front, front_member, root_member, lifeline)?;

    record.root = Some(root.identity);
    record.lease = lease.0.as_ref().map(|lease| lease.path().into());
    if record.lease.is_none() {
        record.cgroup = procfs::cgroup(me.identity.pid).unwrap_or_default();
    }
    let ancestors = listeners.front.wait(None, Channel::receive).ok_or_else(|| lost("front"));
    let published = ancestors.and_then(|ancestors| {
        record.ancestors = ancestors;
        publish(store, &record, kind, listeners)
    });
    let upkeep = match published {
        Ok(upkeep) => upkeep,
        Err(error) => {
            let root = gate.pid;
            drop(gate);
            children::await_exit(root);
            let _ = store.remove(&record.id);
            return Err(error);
        }
    };
    if let Some(lock) = name_lock {
        lock.release();
    }
    lease.0 = None;
    listeners.front.send(&Notice::Forked {
        keeper: me.identity,
        root: root.identity,
        lease: record.lease.clone(),
    });
    gate.open();

    descriptors::release_inherited(Stderr::Release);
    this_process::raise_descriptor_limit();
    // A keeper that stayed in the caller's folder would keep it from being unmounted.
    let _ = std::env::set_current_dir("/");
    let custody = Custody::below(store, record, me.identity);
    let watched = Watched { gate: Some(gate), owner, front: Some(front_handle), input };
    Ok(Launched { state, custody, job, upkeep, watched })
}

/// A lease that is removed unless the run comes to use it.
struct Provisional(Option<Lease>);

impl Drop for Provisional {
    fn drop(&mut self) {
        // One that stays behind is removed by `sweep`.
        let _ = self.0.as_ref().map(Lease::remove);
    }
}

/// A file has no writer that could close it, so it counts as closed from the start.
fn watch_input(policy: &Policy, state: &mut KeeperState) -> Result<Option<OwnedFd>> {
    if !policy.until_eof {
        return Ok(None);
    }
    if descriptors::can_hang_up(io::stdin()) {
        return io::stdin().as_fd().try_clone_to_owned().map(Some).context("watch standard input");
    }
    state.on_event(Event::InputClosed, now());
    Ok(None)
}

/// Writes the record, then makes the scratch folder that it names. A run that nobody will ask for
/// by name is still guarded without a record, so it goes ahead.
fn publish(
    store: &Store,
    record: &Record,
    kind: FrontKind,
    listeners: &mut Listeners,
) -> Result<Upkeep> {
    let upkeep = match store.enrol(record) {
        Ok(lock) => Upkeep::new(lock),
        Err(error) if record.name.is_some() || kind == FrontKind::Host => return Err(error),
        Err(error) => {
            listeners
                .tell(&Notice::Warning(format!("`ls` and `sweep` will not see this run: {error}")));
            Upkeep::of_unrecorded_run()
        }
    };
    if record.name.is_some() || kind == FrontKind::Host {
        store.advertise();
    }
    if let Some(scratch) = record.scratch.as_ref().map(|path| path.as_path()) {
        files::create_private_folder(scratch).context_at("make the scratch folder", scratch)?;
    }
    Ok(upkeep)
}

/// Whether the command was executed.
pub fn outcome(gate: Gate, record: &Record) -> Notice {
    match gate.outcome() {
        Ok(()) => Notice::Started { id: record.id.clone(), pids: record.pids() },
        Err(failure) => Notice::Failed(prepare::not_executed(failure, record)),
    }
}
