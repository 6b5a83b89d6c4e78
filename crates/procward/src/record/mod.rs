//! The files that outlive a process: records of live runs, and reports of finished ones.

mod debris;
mod file;
mod finished;
mod folders;
mod holds;
mod later_values;
mod live;
mod lock;
mod lost;
mod names;
mod repair;
mod retention;
mod scan;
mod services;
mod states;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io};

use procward_core::wire::{ErrorKind, Machine, Millis, RunId};
use procward_sys::table::System;
use procward_sys::{files, machine};

use crate::error::{Context, Result};
pub(crate) use file::{load as load_file, read_private, save as save_file, write_atomically};
pub(crate) use finished::{ARCHIVE_FILE, Finished, LOG_LOCK_FILE};
pub(crate) use folders::{Folders, Origin};
pub(crate) use holds::{BoundClaim, Hold};
pub(crate) use live::Edition;
pub(crate) use lock::Lock;
pub(crate) use names::NameLock;
pub(crate) use repair::RepairTimer;
pub(crate) use scan::{Doubt, Found, Run, Scan};
pub(crate) use services::{Service, presence};

/// What a scratch folder's name starts with.
pub(crate) const SCRATCH_PREFIX: &str = "procward-scratch-";

/// The folder of helpers' logs, in the state folder.
pub(crate) const HELPER_LOGS: &str = "helpers";

/// The most bytes in a name, a scope or a key.
const LONGEST_KEY: usize = 4096;

/// Where one user's runs are kept.
#[derive(Clone, Debug)]
pub struct Store(Arc<Folders>);

impl Store {
    /// The folders that the environment names, or else the user's default ones.
    pub fn from_env() -> Self {
        Self::from_folders(Folders::from_env())
    }

    /// This runtime folder, with the environment's state folder.
    pub fn at(runtime: impl Into<PathBuf>) -> Self {
        Self::from_folders(Folders::at(runtime.into()))
    }

    pub(crate) fn from_folders(folders: Folders) -> Self {
        Self(Arc::new(folders))
    }

    pub(crate) fn folders(&self) -> Folders {
        Folders::clone(&self.0)
    }

    /// The folder of records and sockets.
    pub fn runtime(&self) -> &Path {
        self.0.runtime.as_path()
    }

    /// The folder of logs and finished reports.
    pub fn state(&self) -> &Path {
        self.0.state.as_path()
    }

    /// This store, and one for each other runtime folder that holds runs of the same set.
    pub(crate) fn places(&self) -> Vec<Self> {
        let others = self.0.other_runtimes().map(|runtime| self.place_at(runtime));
        [self.clone()].into_iter().chain(others).collect()
    }

    fn place_at(&self, runtime: &Path) -> Self {
        Self::from_folders(Folders { runtime: runtime.into(), ..self.folders() })
    }

    pub(crate) fn origin(&self) -> Origin {
        self.0.origin()
    }

    /// A key decides the id, so that a retry finds the first attempt without a search. A new
    /// session takes the first of these.
    pub(crate) fn ids_for(&self, key: &str) -> Vec<RunId> {
        self.0.ids_for(key)
    }

    /// The process table, with this store's daemons and hosts protected.
    pub(crate) fn table(&self) -> System {
        System::with_services(self.places().iter().map(Self::services_folder).collect())
    }

    /// A folder in the runtime folder, made if need be and checked to be private.
    pub(crate) fn runtime_folder(&self, name: &str) -> Result<PathBuf> {
        self.0.restore_common_link();
        ensure_below(self.runtime(), name).map_err(|error| {
            error.kind.because(format!("{error}; PROCWARD_DIR can name another runtime folder"))
        })
    }

    /// The same in the state folder.
    pub(crate) fn state_folder(&self, name: &str) -> Result<PathBuf> {
        ensure_below(self.state(), name)
    }

    /// Where a helper's log is, once it has written anything.
    pub(crate) fn helper_log(&self, id: &RunId) -> PathBuf {
        self.state().join(HELPER_LOGS).join(format!("{id}.log"))
    }
}

/// This boot and PID namespace.
pub(crate) fn identify() -> Result<Machine> {
    machine::identify().map_err(|cause| ErrorKind::Unsupported.because(cause))
}

/// Refuses a name, scope or key that is too long, or empty as an unset variable is.
pub(crate) fn check_key(what: &str, key: &str) -> Result<()> {
    if key.is_empty() || key.len() > LONGEST_KEY {
        return Err(
            ErrorKind::Invalid.because(format!("{what} must have 1 to {LONGEST_KEY} bytes"))
        );
    }
    Ok(())
}

fn ensure_below(base: &Path, name: &str) -> Result<PathBuf> {
    let folder = base.join(name);
    for path in [base, &folder] {
        files::ensure_private_folder(path).context_at("use the folder", path)?;
    }
    Ok(folder)
}

/// The ids that name an entry of a folder, before this suffix; none if that does not exist yet.
fn ids_below(base: &Path, name: &str, suffix: &str) -> Result<Vec<RunId>> {
    let folder = base.join(name);
    for path in [base, &folder] {
        match files::check_private_folder(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            result => result.context_at("use the folder", path)?,
        }
    }
    let mut ids = Vec::new();
    for entry in fs::read_dir(&folder).context_at("read", &folder)? {
        let name = entry.context_at("read", &folder)?.file_name();
        ids.extend(name.to_str().and_then(|name| name.strip_suffix(suffix)?.parse::<RunId>().ok()));
    }
    Ok(ids)
}

/// The entries of a folder; none unless it is private.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = files::check_private_folder(folder).and_then(|()| fs::read_dir(folder));
    entries.into_iter().flatten().flatten().map(|entry| entry.path())
}

/// How long ago a file was last written.
fn age_of(path: &Path) -> Option<std::time::Duration> {
    let modified = fs::symlink_metadata(path).ok()?.modified().ok()?;
    Some(SystemTime::now().duration_since(modified).unwrap_or_default())
}

/// The wall clock, in milliseconds since 1970.
pub(crate) fn wall_clock_ms() -> u64 {
    Millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()).into()
}
