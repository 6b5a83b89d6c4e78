//! `ls`.

use procward_core::wire::{
    Activity, ActivityVerdict, Entry, Kind, Machine, Pids, Record, RunId, State,
};

use super::Selection;
use crate::error::Result;
use crate::record::Store;
use crate::run;

/// The runs in the selection's scope that have its labels, oldest first. A record that cannot be
/// read might match, so it is always listed.
pub fn list(store: &Store, selection: &Selection) -> Result<Vec<Entry>> {
    let machine = run::identify()?;
    let entries = store.load_all()?.into_iter().filter_map(|(id, filed)| match filed {
        Ok(record) => selection.admits(&record).then(|| entry(&record, &machine)),
        Err(cause) => Some(unreadable(id, cause)),
    });
    // A run that finished while it was being listed has lost its guards, but is not abandoned.
    Ok(entries
        .filter(|entry| entry.state != State::Abandoned || store.load(&entry.id).is_some())
        .collect())
}

pub(super) fn entry(record: &Record, machine: &Machine) -> Entry {
    let state = run::state_of(record, machine);
    let (verdict, reason) = match state {
        State::Running if record.exit.is_some() => {
            (ActivityVerdict::Busy, "its leftovers are running")
        }
        State::Running => (ActivityVerdict::Busy, "its command is running"),
        State::Stopping => (ActivityVerdict::Busy, "it is being stopped"),
        State::Abandoned | State::Exited => {
            (ActivityVerdict::Unknown, "its guards are gone; `procward sweep` finishes it")
        }
        State::Unknown if record.machine != *machine => {
            (ActivityVerdict::Unknown, "it is in another PID namespace")
        }
        State::Unknown => (ActivityVerdict::Unknown, "its guards cannot be read"),
    };
    Entry {
        id: record.id.clone(),
        name: record.name.clone(),
        kind: record.kind,
        state,
        pids: record.pids(),
        activity: Activity { verdict, reasons: vec![reason.into()] },
        scope: record.scope.clone(),
        labels: record.labels.clone(),
        command: record.command.clone(),
        cwd: record.cwd.clone(),
        started_at_ms: Some(record.started_at_ms),
        exit: record.exit,
    }
}

fn unreadable(id: RunId, cause: String) -> Entry {
    Entry {
        id,
        name: None,
        kind: Kind::Run,
        state: State::Unknown,
        pids: Pids::default(),
        activity: Activity { verdict: ActivityVerdict::Unknown, reasons: vec![cause] },
        scope: None,
        labels: Default::default(),
        command: Vec::new(),
        cwd: None,
        started_at_ms: None,
        exit: None,
    }
}
