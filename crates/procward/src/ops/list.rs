//! `ls`.

use procward_core::idleness::{DEFAULT_IDLE_FOR, Evidence};
use procward_core::process::Presence;
use procward_core::wire::{
    Activity, ActivityVerdict, Entry, Kind, Labels, Machine, Millis, OsText, Pids, Record, RunId,
    State,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage::Meter;
use crate::error::Result;
use crate::record::{Finished, Store};
use crate::run;
use crate::session::{self, Inquiry, Status};

/// Which runs to look at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Query {
    /// Labels that must all match.
    pub labels: Labels,
    /// Only this scope.
    pub scope: Option<String>,
    /// How sessions are judged.
    #[serde(flatten)]
    pub judging: Judging,
    /// Also measure each run's processor time, memory and ports, which takes longer.
    pub usage: bool,
}

/// What it takes for a session to be idle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Judging {
    /// How long it must have been quiet; an hour by default.
    #[serde(rename = "idle_for_ms")]
    pub idle_for: Option<Millis>,
    /// Programs, by name or path, whose presence is no sign of work.
    pub harmless: Vec<OsText>,
}

impl Judging {
    pub(super) fn inquiry(&self) -> Inquiry {
        Inquiry {
            idle_for: self.idle_for.unwrap_or(Millis(DEFAULT_IDLE_FOR)),
            harmless: self.harmless.clone(),
        }
    }
}

/// The runs that match, oldest first, and then the finished sessions that are retained. A record
/// that cannot be read might match, so it is always listed.
pub fn list(store: &Store, query: &Query) -> Result<Vec<Entry>> {
    let mut entries = list_unfinished(store, query)?;
    let is_wanted = |finished: &Finished| {
        let Finished { record, .. } = finished;
        record.kind == Kind::Session
            && record.matches(&query.labels, query.scope.as_deref())
            && entries.iter().all(|entry| entry.id != record.id)
    };
    let exited: Vec<Entry> =
        store.load_all_finished().into_iter().filter(is_wanted).map(exited).collect();
    entries.extend(exited);
    Ok(entries)
}

pub(super) fn list_unfinished(store: &Store, query: &Query) -> Result<Vec<Entry>> {
    let (machine, all) = (run::identify()?, store.load_all()?);
    let readable = all.iter().filter_map(|(_, filed)| filed.as_ref().ok());
    let records: Vec<&Record> =
        readable.filter(|record| record.matches(&query.labels, query.scope.as_deref())).collect();
    let mut entries = entries(store, &records, &query.judging, &machine);
    if query.usage {
        let meter = Meter::new(store);
        for (entry, record) in entries.iter_mut().zip(&records) {
            entry.usage = (record.machine == machine).then(|| meter.cost(record));
        }
    }
    // A run that finished while it was being listed has lost its guards, but is not abandoned.
    entries.retain(|entry| {
        entry.activity.verdict != ActivityVerdict::Unknown || store.load(&entry.id).is_some()
    });
    entries.extend(
        all.iter()
            .filter_map(|(id, filed)| Some(unreadable(id.clone(), filed.as_ref().err()?.clone()))),
    );
    Ok(entries)
}

/// One entry for each record, with what the hosts of running sessions say.
pub(crate) fn entries(
    store: &Store,
    records: &[&Record],
    judging: &Judging,
    machine: &Machine,
) -> Vec<Entry> {
    let mut entries: Vec<Entry> = records.iter().map(|record| entry(record, machine)).collect();
    let is_hosted = |(_, entry): &(&Record, &mut Entry)| {
        entry.kind == Kind::Session && entry.state == State::Running
    };
    let (sessions, hosted): (Vec<_>, Vec<_>) =
        records.iter().copied().zip(&mut entries).filter(is_hosted).unzip();
    let mut hosted = hosted.into_iter();
    weigh(store, &sessions, judging, machine, |_, status, evidence| {
        let Some(entry) = hosted.next() else { return };
        entry.activity = evidence.verdict(judging.inquiry().idle_for.0);
        entry.ownership = evidence.ownership(None).0;
        let claims =
            status.and_then(|status| status.facts.claims.as_deref()).zip(evidence.holds.ok());
        entry.claims = claims.map(|(claims, holds)| [claims, holds].concat());
        entry.attached = status.and_then(|status| status.facts.attached.clone());
        entry.title = status.and_then(|status| status.title.clone());
    });
    entries
}

/// Gathers the evidence about each session, and hands it to `judge`.
pub(super) fn weigh<T>(
    store: &Store,
    sessions: &[&Record],
    judging: &Judging,
    machine: &Machine,
    mut judge: impl FnMut(&Record, Option<&Status>, Evidence<'_>) -> T,
) -> Vec<T> {
    let ids: Vec<&RunId> = sessions.iter().map(|record| &record.id).collect();
    let (statuses, holds) =
        (session::survey(store, &ids, &judging.inquiry()), store.load_holds(machine));
    let weigh_one = |(record, status): (&&Record, &Result<Status, String>)| {
        let holds =
            holds.as_ref().map(|holds| holds.on(record)).map_err(|error| error.message.as_str());
        let facts = status.as_ref().map(|status| &status.facts).map_err(String::as_str);
        judge(
            record,
            status.as_ref().ok(),
            Evidence { facts, holds: holds.as_deref().map_err(|cause| *cause) },
        )
    };
    sessions.iter().zip(&statuses).map(weigh_one).collect()
}

fn entry(record: &Record, machine: &Machine) -> Entry {
    use ActivityVerdict::{Busy, Unknown};
    let state = run::state_of(record, machine);
    let (verdict, reason) = match state {
        State::Running if record.exit.is_some() => (Busy, "its leftovers are running"),
        State::Running => (Busy, "its command is running"),
        State::Stopping => (Busy, "it is being stopped"),
        State::Abandoned | State::Exited => {
            (Unknown, "its guards are gone; `procward sweep` finishes it")
        }
        State::Unknown if record.machine != *machine => (Unknown, "it is in another PID namespace"),
        State::Unknown => (Unknown, "its guards cannot be read"),
    };
    described(record, state, Activity { verdict, reasons: vec![reason.into()] })
}

fn exited(Finished { record, report, .. }: Finished) -> Entry {
    let activity = Activity {
        verdict: ActivityVerdict::Idle,
        reasons: vec![format!("it has ended with {}", report.exit)],
    };
    Entry {
        pids: Pids::default(),
        exit: Some(report.exit),
        ..described(&record, State::Exited, activity)
    }
}

fn described(record: &Record, state: State, activity: Activity) -> Entry {
    Entry {
        name: record.name.clone(),
        kind: record.kind,
        state,
        pids: record.pids(),
        activity,
        scope: record.scope.clone(),
        labels: record.labels.clone(),
        command: record.command.clone(),
        cwd: record.cwd.clone(),
        started_at_ms: Some(record.started_at_ms),
        exit: record.exit,
        ..unreadable(record.id.clone(), String::new())
    }
}

pub(crate) fn unreadable(id: RunId, cause: String) -> Entry {
    Entry {
        id,
        name: None,
        kind: Kind::Run,
        state: State::Unknown,
        pids: Pids::default(),
        activity: Activity { verdict: ActivityVerdict::Unknown, reasons: vec![cause] },
        scope: None,
        labels: Labels::new(),
        command: Vec::new(),
        cwd: None,
        started_at_ms: None,
        exit: None,
        ownership: Presence::Unknown,
        claims: None,
        attached: None,
        title: None,
        usage: None,
    }
}
