//! Finished runs, kept for a while so that their reports can be asked for.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use procward_core::process::Presence;
use procward_core::wire::{OsText, Record, Report, RunId, SCHEMA};
use serde::{Deserialize, Serialize};

use super::{Store, file, ids_below, presence, wall_clock_ms};
use crate::error::Result;

const RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MOST_RETAINED: usize = 1000;
/// Expiry reads the whole folder, so it is not done for every run.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    schema: u32,
    /// Several runtime folders can share a state folder.
    runtime: OsText,
    pub ended_at_ms: u64,
    pub record: Record,
    pub report: Report,
}

impl Store {
    fn finished_path(&self, id: &RunId) -> PathBuf {
        self.state.join(format!("finished/{id}.json"))
    }

    pub(crate) fn save_finished(&self, record: &Record, report: &Report) -> Result<()> {
        let marker = self.state_folder("finished")?.join(".expired");
        let finished = Finished {
            schema: SCHEMA,
            runtime: self.runtime.as_path().into(),
            ended_at_ms: wall_clock_ms(),
            record: record.clone(),
            report: report.clone(),
        };
        file::save(&self.finished_path(&record.id), &finished)?;
        if age_of(&marker).is_none_or(|age| age > EXPIRY_INTERVAL)
            && fs::write(marker, "\n").is_ok()
        {
            self.expire_finished()?;
        }
        Ok(())
    }

    pub(crate) fn load_finished(&self, id: &RunId) -> Option<Finished> {
        file::load(&self.finished_path(id))?.ok()
    }

    /// The finished runs of this runtime folder, oldest first.
    pub(crate) fn load_all_finished(&self) -> Vec<Finished> {
        let ids = ids_below(&self.state, "finished").unwrap_or_default();
        let mut all: Vec<_> = ids.iter().filter_map(|id| self.load_finished(id)).collect();
        all.retain(|finished| finished.runtime.as_path() == self.runtime);
        all.sort_by_key(|finished| finished.ended_at_ms);
        all
    }

    pub(crate) fn expire_finished(&self) -> Result<()> {
        let aged = |id: RunId| Some((age_of(&self.finished_path(&id))?, id));
        let mut all: Vec<_> =
            ids_below(&self.state, "finished")?.into_iter().filter_map(aged).collect();
        all.sort();
        for (rank, (age, id)) in all.iter().enumerate() {
            if rank >= MOST_RETAINED || *age > RETENTION {
                self.remove_finished(id);
            }
        }
        // A session that the machine's restart cut off has a log, but never got a report.
        for id in self.logged_ids() {
            let entries = fs::read_dir(self.log_folder(&id)).into_iter().flatten().flatten();
            let age = entries.filter_map(|entry| age_of(&entry.path())).min();
            if age.is_some_and(|age| age > RETENTION)
                && !self.finished_path(&id).exists()
                && self.is_cut_off(&id)
            {
                self.remove_finished(&id);
            }
        }
        Ok(())
    }

    /// Whether a session is proved to have no host. It may belong to another runtime folder.
    fn is_cut_off(&self, id: &RunId) -> bool {
        #[derive(Deserialize)]
        struct Archived {
            record: Record,
        }
        let archived = file::load::<Archived>(&self.log_folder(id).join("session.json"));
        let (Some(Ok(Archived { record })), Ok(here)) =
            (archived, procward_sys::machine::identify())
        else {
            return false;
        };
        record.front.is_some_and(|host| presence(&host, &record.machine, &here) == Presence::Absent)
    }

    /// Where a session has its log and last screen.
    pub(crate) fn log_folder(&self, id: &RunId) -> PathBuf {
        self.state.join(format!("logs/{id}"))
    }

    pub(crate) fn logged_ids(&self) -> Vec<RunId> {
        let entries = fs::read_dir(self.state.join("logs")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    /// Whatever cannot be removed now is tried again at the next expiry.
    pub(crate) fn remove_finished(&self, id: &RunId) {
        let _ = fs::remove_dir_all(self.log_folder(id));
        let _ = fs::remove_file(self.finished_path(id));
    }
}

fn age_of(path: &std::path::Path) -> Option<Duration> {
    let modified = fs::symlink_metadata(path).ok()?.modified().ok()?;
    Some(SystemTime::now().duration_since(modified).unwrap_or_default())
}
