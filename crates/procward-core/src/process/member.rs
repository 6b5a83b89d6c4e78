use std::rc::Rc;

use super::{Identity, Miss, Pinned, ProcessTable, Signal};
use crate::wire::{DAEMON_NAME, Process, Record, RunId};

/// A process that is proved to belong to a run. Only this crate's proofs can make one, and it is
/// the only thing that a teardown can signal.
pub struct Member<T: ProcessTable> {
    identity: Identity,
    /// Held only where the identity has no inode. Otherwise the process is pinned anew for each
    /// signal, so that the size of a run is not bounded by the descriptor limit.
    handle: Option<Rc<T::Handle>>,
    /// How it looked when it was last read.
    pub process: Process,
    /// How many members stand between it and the top of the run.
    pub depth: u32,
    /// Whether the keeper of a nested run stands above it, and so ends it.
    pub delegated: bool,
}

impl<T: ProcessTable> Member<T> {
    pub(crate) fn proved(pinned: &Pinned<'_, T>, parent: Option<&Self>) -> Self {
        Self {
            identity: pinned.identity,
            handle: pinned.identity.inode.is_none().then(|| Rc::clone(&pinned.handle)),
            process: pinned.describe(),
            depth: parent.map_or(0, |parent| parent.depth + 1),
            delegated: parent.is_some_and(|parent| parent.delegated || parent.keeps().is_some()),
        }
    }

    /// The parent or a child of `me`, which is the calling process.
    pub fn kin(me: &Pinned<'_, T>, other: &Pinned<'_, T>) -> Option<Self> {
        let is_kin = other.status.parent == Some(me.identity.pid)
            || me.status.parent == Some(other.identity.pid);
        is_kin.then(|| Self::proved(other, None))
    }

    /// A process that `record`, which is from this boot and namespace, names. An identity without
    /// an inode may be a later process's, so it needs a second sign of the run.
    pub fn recorded(table: &T, record: &Record, identity: &Identity) -> Result<Self, Miss> {
        let pinned = Pinned::find(table, identity)?;
        let is_keeper = |process: &Pinned<'_, T>| process.status.command == record.id.keeper_name();
        let is_kin_of_keeper = || {
            let keeper = Pinned::find(table, &record.keeper).ok().filter(is_keeper);
            keeper.is_some_and(|keeper| Self::kin(&keeper, &pinned).is_some())
        };
        let is_proved = identity.inode.is_some() || is_keeper(&pinned) || is_kin_of_keeper();
        if is_proved { Ok(Self::proved(&pinned, None)) } else { Err(Miss::Unavailable) }
    }

    /// A daemon that was found by its identity file. An identity without an inode may be a later
    /// process's, so the process has to bear the daemon's name too.
    pub fn daemon(found: &Pinned<'_, T>) -> Result<Self, Miss> {
        let is_proved = found.identity.inode.is_some() || found.status.command == DAEMON_NAME;
        if is_proved { Ok(Self::proved(found, None)) } else { Err(Miss::Unavailable) }
    }

    /// Which process this is.
    pub fn identity(&self) -> Identity {
        self.identity
    }

    /// The nested run whose keeper this member says it is.
    pub fn keeps(&self) -> Option<RunId> {
        RunId::from_keeper_name(&self.process.command)
    }

    /// Sends signals to this very process, or to none.
    pub fn signal(&self, table: &T, signals: &[Signal]) -> Result<(), Miss> {
        self.with_handle(table, |handle| {
            signals.iter().try_for_each(|signal| table.signal(handle, *signal))
        })
    }

    /// `Ok` while this very process lives.
    pub fn check_alive(&self, table: &T) -> Result<(), Miss> {
        self.with_handle(table, |handle| table.check_alive(handle))
    }

    fn with_handle(
        &self,
        table: &T,
        action: impl FnOnce(&T::Handle) -> Result<(), Miss>,
    ) -> Result<(), Miss> {
        if let Some(handle) = &self.handle {
            return action(handle);
        }
        let handle = table.pin(self.identity.pid)?;
        match table.inode(&handle) {
            None => Err(Miss::Unavailable),
            inode if inode == self.identity.inode => action(&handle),
            Some(_) => Err(Miss::Gone),
        }
    }
}

impl<T: ProcessTable> Clone for Member<T> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), process: self.process.clone(), ..*self }
    }
}
