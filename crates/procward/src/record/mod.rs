//! The files that outlive a process: records of live runs, and reports of finished ones.

mod debris;
mod file;
mod finished;
mod holds;
mod lock;
mod services;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, io};

use procward_core::wire::{Millis, OsText, Record, RunId};
use procward_sys::files;
use procward_sys::table::System;

use crate::error::{Context, Result};
pub(crate) use file::{load as load_file, save as save_file, write_atomically};
pub(crate) use finished::Finished;
pub(crate) use holds::{BoundClaim, Hold};
pub(crate) use lock::Lock;
pub(crate) use services::{Service, presence};

/// What a scratch folder's name starts with.
pub(crate) const SCRATCH_PREFIX: &str = "procward-scratch-";

/// The folder of helpers' logs, in the state folder.
pub(crate) const HELPER_LOGS: &str = "helpers";

/// Where one user's runs are kept.
#[derive(Clone, Debug)]
pub struct Store {
    runtime: PathBuf,
    state: PathBuf,
}

/// A record's file: the record, or why it authorises nothing.
pub(crate) type Filed = Result<Record, String>;

/// Tells one version of a record's file from the next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Edition(Option<SystemTime>, u64);

impl Store {
    /// The folders that the environment names.
    pub fn from_env() -> Self {
        Self::at(folder_from("PROCWARD_DIR").unwrap_or_else(default_runtime))
    }

    /// This runtime folder, with the environment's state folder.
    pub fn at(runtime: impl Into<PathBuf>) -> Self {
        let runtime = runtime.into();
        let runtime = std::path::absolute(&runtime).unwrap_or(runtime);
        let home = || Some(folder_from("HOME")?.join(".local/state"));
        let base = folder_from("XDG_STATE_HOME").or_else(home).filter(|base| base.is_absolute());
        let state = base.map_or_else(|| runtime.join("state"), |base| base.join("procward"));
        Self { runtime, state }
    }

    pub(crate) fn from_folders([runtime, state]: [OsText; 2]) -> Self {
        Self { runtime: runtime.0.into(), state: state.0.into() }
    }

    /// For a process whose environment may name other folders.
    pub(crate) fn folders(&self) -> [OsText; 2] {
        [&self.runtime, &self.state].map(OsText::from)
    }

    /// The folder of records and sockets.
    pub fn runtime(&self) -> &Path {
        &self.runtime
    }

    /// The folder of logs and finished reports.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// The process table, with this store's daemons and hosts protected.
    pub(crate) fn table(&self) -> System {
        System::with_services(self.services_folder())
    }

    /// A folder in the runtime folder, made if need be and checked to be private.
    pub(crate) fn runtime_folder(&self, name: &str) -> Result<PathBuf> {
        ensure_below(&self.runtime, name)
    }

    /// The same in the state folder.
    pub(crate) fn state_folder(&self, name: &str) -> Result<PathBuf> {
        ensure_below(&self.state, name)
    }

    /// Where a helper's log is, once it has written anything.
    pub(crate) fn helper_log(&self, id: &RunId) -> PathBuf {
        self.state.join(HELPER_LOGS).join(format!("{id}.log"))
    }

    fn record_path(&self, id: &RunId) -> PathBuf {
        self.runtime.join(format!("runs/{id}.json"))
    }

    pub(crate) fn save(&self, record: &Record) -> Result<()> {
        self.runtime_folder("runs")?;
        file::save(&self.record_path(&record.id), record)
    }

    /// The record of `id`, if there is such a file.
    pub(crate) fn load(&self, id: &RunId) -> Option<Filed> {
        let is_its_own = |record: Record| {
            if record.id == *id { Ok(record) } else { Err("its record is another run's".into()) }
        };
        Some(file::load(&self.record_path(id))?.and_then(is_its_own))
    }

    /// Every record, oldest first.
    pub(crate) fn load_all(&self) -> Result<Vec<(RunId, Filed)>> {
        let load = |id: RunId| self.load(&id).map(|filed| (id, filed));
        let mut all: Vec<_> =
            ids_below(&self.runtime, "runs")?.into_iter().filter_map(load).collect();
        all.sort_by_key(|(id, filed)| {
            (filed.as_ref().ok().map(|record| record.started_at_ms), id.clone())
        });
        Ok(all)
    }

    /// The edition of every record, which is much cheaper to learn than its content.
    pub(crate) fn editions(&self) -> Result<BTreeMap<RunId, Edition>> {
        let edition = |id: RunId| {
            let file = fs::symlink_metadata(self.record_path(&id)).ok()?;
            Some((id, Edition(file.modified().ok(), file.len())))
        };
        Ok(ids_below(&self.runtime, "runs")?.into_iter().filter_map(edition).collect())
    }

    /// The newest record with this name in this scope.
    pub(crate) fn load_named(&self, name: &str, scope: Option<&str>) -> Result<Option<Record>> {
        let quoted = serde_json::Value::from(name).to_string();
        let mut ids = ids_below(&self.runtime, "runs")?;
        ids.retain(|id| file::mentions(&self.record_path(id), &quoted));
        let records = ids.iter().filter_map(|id| self.load(id)?.ok());
        let is_named =
            |it: &Record| it.name.as_deref() == Some(name) && it.scope.as_deref() == scope;
        Ok(records.filter(is_named).max_by_key(|record| record.started_at_ms))
    }

    pub(crate) fn remove(&self, id: &RunId) -> Result<()> {
        let path = self.record_path(id);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.context_at("remove", &path),
        }
    }
}

fn folder_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn default_runtime() -> PathBuf {
    if let Some(base) = folder_from("XDG_RUNTIME_DIR") {
        return base.join("procward");
    }
    // Inside a run with a scratch folder, `TMPDIR` names that folder.
    let mut base = folder_from("TMPDIR").unwrap_or_else(|| "/tmp".into());
    while base.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH_PREFIX)) {
        base.pop();
    }
    base.join(format!("procward-{}", procward_sys::machine::user_id()))
}

fn ensure_below(base: &Path, name: &str) -> Result<PathBuf> {
    let folder = base.join(name);
    for path in [base, &folder] {
        files::ensure_private_folder(path).context_at("use the folder", path)?;
    }
    Ok(folder)
}

/// The ids that have a JSON file in a folder; none if that does not exist yet.
fn ids_below(base: &Path, name: &str) -> Result<Vec<RunId>> {
    let folder = base.join(name);
    for path in [base, &folder] {
        match files::check_private_folder(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            result => result.context_at("use the folder", path)?,
        }
    }
    let entries = fs::read_dir(&folder).context_at("read", &folder)?.flatten();
    let id = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
    Ok(entries.filter_map(id).collect())
}

/// The wall clock, in milliseconds since 1970.
pub(crate) fn wall_clock_ms() -> u64 {
    Millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()).into()
}
