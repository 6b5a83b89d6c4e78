//! The guard of an adopted tree. It is no ancestor, so it knows only what its ledger can prove.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use procward_core::lifetime::{Action, Event, Lifetime};
use procward_core::process::{Miss, Pid, Pinned, ProcessTable, Signal};
use procward_core::wire::{EndedBy, ErrorKind, Exit, Mark, OsText, Owner, Record, RunId, Spec};
use procward_sys::children::{self, Children};
use procward_sys::descriptors::{self, Stderr};
use procward_sys::folder_watch::FolderWatch;
use procward_sys::handle::Handle;
use procward_sys::machine::now;
use procward_sys::poll::Poll;
use procward_sys::signals::Inbox;
use procward_sys::table::System;
use procward_sys::{procfs, service_manager, this_process};

use super::Custody;
use super::prepare::{self, Prepared};
use super::upkeep::Upkeep;
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{NameLock, Store, identify};

/// No kernel event tells of another process's fork, so a watcher alone has to look.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Makes the tree below `pid` a run, and leaves a detached watcher with it.
pub fn adopt(
    store: &Store,
    pid: Pid,
    mut spec: Spec,
    name_lock: Option<NameLock>,
) -> Result<RunId> {
    let (machine, table) = (identify()?, store.table());
    let (me, root) = (prepare::this_process(&table)?, pin_root(store, &table, pid)?);
    spec.program.command = root
        .read(|_, pid| procfs::arguments(pid))
        .unwrap_or_default()
        .iter()
        .map(OsText::from)
        .collect();
    spec.program.cwd = root.read(|_, pid| procfs::folder(pid)).ok().map(OsText::from);
    if spec.policy.owner == Owner::Default {
        spec.policy.owner = Owner::None;
    }
    let Prepared { record, owner } = prepare::prepare(&spec, None, machine, &me)?;
    let record = Record {
        front: None,
        root: Some(root.identity),
        mark: Mark::Inherited(root.read(System::tokens).unwrap_or_default()),
        cgroup: root.read(System::cgroup).unwrap_or_default(),
        group: root.status.group,
        ancestors: prepare::ancestors_from(root.status.parent),
        ..record
    };
    let (ours, watchers) = UnixStream::pair().context("make a socket")?;
    if children::fork().context("start the watcher")?.is_some() {
        drop(watchers);
        let answer = Channel::new(ours).wait(None, Channel::receive::<Result<()>>);
        answer.unwrap_or_else(|| Err(ErrorKind::Failed.because("the watcher died")))?;
        return Ok(record.id);
    }
    let watcher = Watcher::new(store, record, &spec, &root, owner);
    if let Some(lock) = name_lock {
        lock.release();
    }
    Channel::new(watchers).send(&watcher.as_ref().map(drop));
    if let Ok(watcher) = watcher {
        watcher.watch();
    }
    this_process::exit_now(0)
}

/// Fails as [`adopt`] would, without doing anything.
pub fn check_adoptable(store: &Store, pid: Pid, spec: &Spec) -> Result<()> {
    let table = store.table();
    pin_root(store, &table, pid)?;
    prepare::prepare(spec, None, identify()?, &prepare::this_process(&table)?).map(drop)
}

fn pin_root<'t>(store: &Store, table: &'t System, pid: Pid) -> Result<Pinned<'t, System>> {
    let refuse =
        |cause: &str| ErrorKind::Refused.because(format!("cannot adopt PID {pid}: {cause}"));
    let root = Pinned::new(table, pid).map_err(|miss| match miss {
        Miss::Gone => refuse("no such process is running"),
        Miss::Unavailable => refuse("it cannot be read"),
    })?;
    if root.read(System::is_same_user) != Ok(true) {
        return Err(refuse("it belongs to another user"));
    }
    if prepare::ancestors_from(Some(this_process::pid())).contains(&pid) {
        return Err(refuse("it is an ancestor of this procward"));
    }
    if table.is_service(&root.identity) {
        return Err(refuse("it is a daemon or host of procward"));
    }
    if service_manager::is_manager(pid) {
        return Err(refuse("it is a service manager, and ending it would end all of its services"));
    }
    let scan = store.scan()?;
    if let Some(run) =
        scan.runs.iter().find(|run| run.is_here() && run.record.names(&root.identity))
    {
        return Err(refuse(&format!("it belongs to run {} already", run.id())));
    }
    if let Some(doubt) = scan.doubts.iter().find(|it| it.may_hold(pid) && it.may_be_guarded()) {
        return Err(refuse(&format!("it may belong to run {}, which is unknown", doubt.id)));
    }
    Ok(root)
}

struct Watcher {
    custody: Custody,
    upkeep: Upkeep,
    lifetime: Lifetime,
    inbox: Inbox,
    root: Option<Handle>,
    owner: Option<Handle>,
}

#[derive(Clone, Copy)]
enum Wake {
    Signal,
    Root,
    Owner,
}

impl Watcher {
    fn new(
        store: &Store,
        mut record: Record,
        spec: &Spec,
        root: &Pinned<'_, System>,
        owner: Option<Handle>,
    ) -> Result<Self> {
        let inbox = Inbox::of_everything().context("receive signals")?;
        this_process::leave_session().context("leave the caller's session")?;
        this_process::set_title(&record.id.keeper_name());
        this_process::raise_descriptor_limit();
        descriptors::release_inherited(Stderr::Release);
        let _ = std::env::set_current_dir("/");
        record.keeper = prepare::this_process(&System::default())?.identity;
        let mut custody = Custody::by_ledger(store, record, Some(root));
        custody.list();
        let upkeep = Upkeep::new(store.enrol(&custody.record)?);
        store.advertise();
        custody.save_notes()?;
        let root = Some(root.handle().try_clone().context("watch the root")?);
        Ok(Self {
            custody,
            upkeep,
            lifetime: Lifetime::new(&spec.policy, now()),
            inbox,
            root,
            owner,
        })
    }

    fn watch(mut self) {
        let is_empty = loop {
            let events = self.wait();
            let mut actions = events.into_iter().filter_map(|event| self.lifetime.on(event, now()));
            if actions.any(|action| matches!(action, Action::TearDown { .. })) {
                break false;
            }
            if self.custody.list().is_clear() {
                break true;
            }
            let _ = self.custody.save_notes();
            self.upkeep.check_if_due(&mut self.custody);
        };
        if !is_empty {
            self.custody.begin(self.lifetime.ended_by(), Duration::ZERO);
            self.custody.look_until_over();
        }
        self.custody.conclude(Children::Some);
    }

    fn wait(&mut self) -> Vec<Event> {
        let mut poll = Poll::default();
        poll.read(Wake::Signal, Some(&self.inbox));
        poll.read(Wake::Owner, self.owner.as_ref());
        poll.read(Wake::Root, self.root.as_ref());
        let deadlines =
            [Some(now() + LOOK_INTERVAL), self.lifetime.deadline(), self.upkeep.deadline()];
        let mut events = Vec::new();
        for wake in poll.wait(deadlines.into_iter().flatten().min()) {
            match wake {
                Wake::Signal => {
                    while let Some(received) = self.inbox.receive() {
                        match received.signal {
                            Signal::Term => events.push(Event::End(EndedBy::Stop)),
                            FolderWatch::SIGNAL => self.upkeep.schedule(),
                            _ => {}
                        }
                    }
                }
                Wake::Owner => events.push(Event::End(EndedBy::OwnerLost)),
                Wake::Root => {
                    // Only its parent learns how it exited.
                    (self.root, self.custody.record.exit) = (None, Some(Exit::default()));
                    events.push(Event::RootExited);
                }
            }
        }
        events.push(Event::Tick);
        events
    }
}
