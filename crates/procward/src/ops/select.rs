//! Finding the runs that a user means.

use procward_core::wire::{Authority, ErrorKind, Labels, Record, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::record::{Filed, Finished, Store};

/// One run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// Its name, its id or a unique prefix of that.
    pub run: String,
    /// Where to look up a name.
    pub scope: Option<String>,
}

impl<S: ToString> From<S> for Target {
    fn from(run: S) -> Self {
        Self { run: run.to_string(), scope: None }
    }
}

/// Several runs: those named, and those that have all of the labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Names, ids or unique prefixes of ids.
    pub runs: Vec<String>,
    /// Labels that must all match.
    pub labels: Labels,
    /// Where to look up names. If it is given, labels select only within it.
    pub scope: Option<String>,
    /// Whose holds on these runs do not count.
    #[serde(flatten)]
    pub authority: Authority,
}

pub(crate) enum Found {
    Recorded(Record),
    Finished(Finished),
    Unreadable(RunId, String),
}

impl Found {
    fn of(id: RunId, filed: Filed) -> Self {
        filed.map_or_else(|cause| Self::Unreadable(id, cause), Self::Recorded)
    }

    pub fn id(&self) -> &RunId {
        match self {
            Self::Recorded(record) | Self::Finished(Finished { record, .. }) => &record.id,
            Self::Unreadable(id, _) => id,
        }
    }

    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Recorded(record) | Self::Finished(Finished { record, .. }) => Some(record),
            Self::Unreadable(..) => None,
        }
    }

    /// The record of a run that has not finished.
    pub fn unfinished(self) -> Result<Record> {
        match self {
            Self::Recorded(record) => Ok(record),
            Self::Finished(Finished { report, .. }) => Err(ErrorKind::Ended
                .because(format!("run {} has ended with {}", report.id, report.exit))),
            Self::Unreadable(id, cause) => Err(ErrorKind::Unknown.because(format!(
                "run {id} is unknown: {cause}; `procward sweep --forget {id}` drops it"
            ))),
        }
    }
}

impl Target {
    /// A live run's name wins over a finished one's, and both over a prefix.
    pub(crate) fn find(&self, store: &Store) -> Result<Found> {
        if let Ok(id) = self.run.parse::<RunId>() {
            let live = store.load(&id).map(|filed| Found::of(id.clone(), filed));
            if let Some(found) = live.or_else(|| store.load_finished(&id).map(Found::Finished)) {
                return Ok(found);
            }
        }
        if let Some(record) = store.load_named(&self.run, self.scope.as_deref())? {
            return Ok(Found::Recorded(record));
        }
        let has_name = |record: &Record| record.name.as_ref() == Some(&self.run);
        let is_named =
            |found: &Found| found.record().is_some_and(|it| has_name(it) && it.scope == self.scope);
        let mut all: Vec<Found> =
            store.load_all()?.into_iter().map(|(id, filed)| Found::of(id, filed)).collect();
        if !all.iter().any(is_named) {
            let mut finished = store.load_all_finished();
            finished.retain(|finished| all.iter().all(|live| *live.id() != finished.record.id));
            all.extend(finished.into_iter().map(Found::Finished));
        }
        if let Some(index) = all.iter().rposition(is_named) {
            return Ok(all.swap_remove(index));
        }
        if let Some(other) = all.iter().filter_map(Found::record).find(|record| has_name(record)) {
            let scope =
                other.scope.as_ref().map_or("no scope".into(), |scope| format!("scope '{scope}'"));
            return Err(self.missing(&format!("{} has that name in {scope}", other.id)));
        }
        all.retain(|found| !self.run.is_empty() && found.id().as_str().starts_with(&self.run));
        if all.len() > 1 {
            let ids: Vec<&str> = all.iter().map(|found| found.id().as_str()).take(5).collect();
            return Err(ErrorKind::Ambiguous.because(format!(
                "'{}' fits several runs: {}",
                self.run,
                ids.join(", ")
            )));
        }
        all.pop().ok_or_else(|| self.missing("`procward ls` lists them"))
    }

    fn missing(&self, hint: &str) -> procward_core::wire::Error {
        ErrorKind::NoSuchRun.because(format!("no run is called '{}' here; {hint}", self.run))
    }
}

/// The id of the run that a target means now.
pub fn resolve(store: &Store, target: &Target) -> Result<RunId> {
    target.find(store).map(|found| found.id().clone())
}
