//! `prune`. Nothing here can end a session: only its own host can, on its own evidence.

use procward_core::wire::{Activity, ActivityVerdict, Kind, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage::Meter;
use super::{Query, list, wait};
use crate::error::Result;
use crate::record::Store;
use crate::run;
use crate::session::{Patience, Request, Session};

/// Which idle sessions to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Prune {
    /// The sessions to consider, and what idle means.
    #[serde(flatten)]
    pub query: Query,
    /// Only say what would be ended.
    pub dry_run: bool,
    /// End none but these: the ones that the user was shown.
    pub only: Option<Vec<RunId>>,
}

/// What a prune did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    /// The sessions that were found idle.
    pub selected: Vec<RunId>,
    /// Those of them that are proved to have ended.
    pub stopped: Vec<RunId>,
    /// Those of them that were told to end, and are not proved to have. They are in `kept` too.
    pub unfinished: Vec<RunId>,
    /// The sessions that stay, with those that were saved at the last moment.
    pub kept: Vec<Kept>,
    /// The memory of the selected sessions' processes, in bytes (PSS).
    pub selected_memory_bytes: u64,
}

/// A session that stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kept {
    /// Its id.
    pub id: RunId,
    /// Why.
    pub reasons: Vec<String>,
}

/// Ends the sessions that are proved idle.
pub fn prune(store: &Store, prune: &Prune) -> Result<Pruned> {
    let mut pruned = Pruned::default();
    for entry in list::list_unfinished(store, &prune.query)?
        .into_iter()
        .filter(|entry| entry.kind == Kind::Session)
    {
        let is_shown = prune.only.as_ref().is_none_or(|shown| shown.contains(&entry.id));
        match entry.activity.verdict {
            ActivityVerdict::Idle if is_shown => {
                pruned.selected_memory_bytes += memory(store, &entry.id).unwrap_or(0);
                pruned.selected.push(entry.id);
            }
            ActivityVerdict::Idle => {
                pruned.keep(&entry.id, vec!["it became idle after the list was shown".into()])
            }
            _ => pruned.keep(&entry.id, entry.activity.reasons),
        }
    }
    if prune.dry_run {
        return Ok(pruned);
    }
    let selected = pruned.selected.clone();
    let ending: Vec<_> = selected.iter().map(|id| (id, close(store, id, &prune.query))).collect();
    for (id, closed) in ending {
        let ended = closed.map(|session| {
            let patience =
                Patience::default().at_most(Some(run::longest_teardown(&session.record)));
            wait::for_end(&session, patience)
        });
        match ended {
            Ok(Ok(report)) if report.cleanup.is_clean() => pruned.stopped.push(id.clone()),
            Ok(end) => {
                let cause =
                    end.map_or_else(|it| it.message, |_| "its cleanup is incomplete".into());
                pruned.unfinished.push(id.clone());
                pruned.keep(id, vec![cause]);
            }
            Err(reasons) => pruned.keep(id, reasons),
        }
    }
    Ok(pruned)
}

impl Pruned {
    fn keep(&mut self, id: &RunId, reasons: Vec<String>) {
        self.kept.push(Kept { id: id.clone(), reasons });
    }
}

fn memory(store: &Store, id: &RunId) -> Option<u64> {
    Meter::new(store).cost(&store.load(id)?.ok()?).memory_bytes
}

/// Has the host check again and close admission, while no hold can be added.
fn close<'a>(store: &'a Store, id: &RunId, query: &Query) -> Result<Session<'a>, Vec<String>> {
    let reasons = |error: crate::Error| vec![error.message];
    let record = store
        .load(id)
        .unwrap_or(Err("it has ended by itself".into()))
        .map_err(|cause| vec![cause])?;
    let session = Session { store, record, machine: run::identify().map_err(reasons)? };
    let _holds = store.lock_holds().map_err(reasons)?;
    let holds = store.load_holds(&session.machine).map_err(reasons)?.on(&session.record);
    let request = Request::Prune { inquiry: query.judging.inquiry(), holds };
    match session.ask::<Activity>(&request, None).map_err(reasons)? {
        Some(Activity { verdict: ActivityVerdict::Idle, .. }) => Ok(session),
        Some(activity) => Err(activity.reasons),
        None => Err(reasons(session.ended())),
    }
}
