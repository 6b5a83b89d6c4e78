//! What a process leaves in the runtime folder when it is killed between two steps.

use std::fs;
use std::path::{Path, PathBuf};

use procward_core::process::{Miss, Pinned, Presence};
use procward_core::wire::{Machine, RunId};
use procward_sys::files;
use procward_sys::table::System;

use super::{Lock, Store, file, presence};

impl Store {
    /// Removes free locks, the drafts of dead writers, and the sockets of dead hosts that never
    /// registered.
    pub(crate) fn remove_debris(&self, here: &Machine) {
        for path in entries(&self.runtime.join("locks")) {
            Lock::try_existing(path).into_iter().for_each(Lock::retire);
        }
        let is_dead = |pid| matches!(Pinned::new(&System::default(), pid), Err(Miss::Gone));
        let folders = entries(&self.runtime).chain([self.state.join("finished")]);
        for path in folders.flat_map(|folder| entries(&folder)) {
            if file::writer_of_draft(&path).is_some_and(is_dead) {
                let _ = fs::remove_file(path);
            }
        }
        for folder in entries(&self.runtime.join("sessions")) {
            let id = folder.file_name().and_then(|name| name.to_str()?.parse().ok());
            if id.is_some_and(|id| self.has_lost_its_host(&id, here)) {
                let _ = fs::remove_dir_all(folder);
            }
        }
    }

    fn has_lost_its_host(&self, id: &RunId, here: &Machine) -> bool {
        let Some(record) = self.load_finished(id).map(|finished| finished.record) else {
            return false;
        };
        record.front.is_some_and(|host| presence(&host, &record.machine, here) == Presence::Absent)
    }
}

/// None unless the folder is private.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = files::check_private_folder(folder).and_then(|()| fs::read_dir(folder));
    entries.into_iter().flatten().flatten().map(|entry| entry.path())
}
