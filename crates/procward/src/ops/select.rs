//! Finding the runs that a user means.

use procward_core::wire::{Authority, ErrorKind, Labels, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::record::{Found, Store};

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

impl Target {
    /// A live run's name wins over a finished one's, and both over a prefix.
    pub(crate) fn find(&self, store: &Store) -> Result<Found> {
        if let Ok(id) = self.run.parse::<RunId>()
            && let Some(found) = store.find(&id)?
        {
            return Ok(found);
        }
        match store.find_named(&self.run, self.scope.as_deref())? {
            Some(found) => Ok(found),
            None => self.search(store),
        }
    }

    fn search(&self, store: &Store) -> Result<Found> {
        let is_named = |found: &Found| found.is_named(&self.run, self.scope.as_deref());
        let scan = store.scan()?;
        let mut all: Vec<Found> = scan.runs.iter().cloned().map(Found::Live).collect();
        let is_holder = |found: &Found| matches!(found, Found::Live(run) if run.holds_its_name());
        if let Some(index) = all.iter().rposition(|found| is_named(found) && is_holder(found)) {
            return Ok(all.swap_remove(index));
        }
        // A record that cannot be read may have this name, and would then be the one that is meant.
        let doubt = scan.doubts.first().map(|doubt| {
            ErrorKind::Unknown.because(format!(
                "'{}' may be a run that cannot be read: {}",
                self.run,
                doubt.error()
            ))
        });
        all.extend(store.history(&scan)?);
        all.extend(scan.doubts.into_iter().map(Found::Unknown));
        let named = all.iter().filter(|found| is_named(found));
        if let Some(latest) = named.max_by_key(|found| found.record().map(|it| it.started_at_ms)) {
            return doubt.map_or_else(|| Ok(latest.clone()), Err);
        }
        let mut records = all.iter().filter_map(Found::record);
        if let Some(other) = records.find(|record| record.name.as_ref() == Some(&self.run)) {
            let scope =
                other.scope.as_ref().map_or("no scope".into(), |scope| format!("scope '{scope}'"));
            return Err(
                doubt.unwrap_or(self.missing(&format!("{} has that name in {scope}", other.id)))
            );
        }
        all.retain(|found| !self.run.is_empty() && found.id().as_str().starts_with(&self.run));
        if all.len() > 1 {
            let ids: Vec<&str> = all.iter().map(|found| found.id().as_str()).take(5).collect();
            let message = format!("'{}' fits several runs: {}", self.run, ids.join(", "));
            return Err(ErrorKind::Ambiguous.because(message));
        }
        all.pop().ok_or_else(|| doubt.unwrap_or(self.missing("`procward ls` lists them")))
    }

    fn missing(&self, hint: &str) -> procward_core::wire::Error {
        ErrorKind::NoSuchRun.because(format!("no run is called '{}' here; {hint}", self.run))
    }
}

/// The id of the run that a target means now.
pub fn resolve(store: &Store, target: &Target) -> Result<RunId> {
    target.find(store).map(|found| found.id().clone())
}
