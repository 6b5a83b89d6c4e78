//! `stop` and `sweep`.

use procward_core::wire::{Error, ErrorKind, Record, Report, RunId, State};
use procward_sys::signals::Deferral;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::Found;
use super::{Selection, Target, claims};
use crate::error::Result;
use crate::record::Store;
use crate::run::{self, RequestedStop};

/// How many runs wait out their grace side by side.
const AT_ONCE: usize = 32;

/// What became of several runs. One run's failure does not keep the others from being ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stopped {
    /// A report for each run that was ended, or had been already.
    pub reports: Vec<Report>,
    /// Why there is none for the others.
    pub failures: Vec<Error>,
}

impl Stopped {
    /// Whether everything is proved to be gone.
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty() && self.reports.iter().all(|report| report.cleanup.is_clean())
    }

    fn add(&mut self, result: Result<Report>) {
        match result {
            Ok(report) => self.reports.push(report),
            Err(error) => self.failures.push(error),
        }
    }
}

/// Ends the selected runs and waits for them. A run that has finished gives its report again.
/// If another holds one of the sessions, or may, nothing is ended.
pub fn stop(store: &Store, selection: &Selection) -> Result<Stopped> {
    if selection.runs.is_empty() && selection.labels.is_empty() {
        return Err(ErrorKind::Invalid.because("name the runs to stop, or select them by label"));
    }
    let machine = run::identify()?;
    let mut stopped = Stopped::default();
    let mut records = Vec::new();
    if !selection.labels.is_empty() {
        let readable = store.load_all()?.into_iter().filter_map(|(_, filed)| filed.ok());
        records.extend(
            readable.filter(|record| record.matches(&selection.labels, selection.scope.as_deref())),
        );
    }
    for run in &selection.runs {
        match (Target { run: run.clone(), scope: selection.scope.clone() }).find(store) {
            Ok(Found::Finished(finished)) => stopped.add(Ok(finished.report)),
            found => match found.and_then(Found::unfinished) {
                Ok(record) if records.iter().any(|other: &Record| other.id == record.id) => {}
                Ok(record) => records.push(record),
                Err(error) => stopped.add(Err(error)),
            },
        }
    }
    claims::check_unheld(store, &records, &selection.authority, &machine)?;
    // A guard goes on without us. An abandoned run's teardown must not be cancelled.
    let is_abandoned = |record| run::state_of(record, &machine) == State::Abandoned;
    let _uninterrupted = records.iter().any(is_abandoned).then(Deferral::begin);
    let requests: Vec<_> =
        records.into_iter().map(|record| RequestedStop::ask(record, &machine)).collect();
    for result in side_by_side(requests, |request| request?.wait(store, &machine)) {
        stopped.add(result);
    }
    Ok(stopped)
}

/// Finishes every run whose guards are proved dead, and removes what dead processes left.
pub fn sweep(store: &Store) -> Result<Stopped> {
    let machine = run::identify()?;
    let records: Vec<Record> =
        store.load_all()?.into_iter().filter_map(|(_, filed)| filed.ok()).collect();
    let abandoned =
        records.iter().filter(|record| run::state_of(record, &machine) == State::Abandoned);
    let mut swept = Stopped::default();
    let results = side_by_side(abandoned.collect(), |record| run::recover(store, &machine, record));
    results.into_iter().filter_map(Result::transpose).for_each(|result| swept.add(result));
    run::remove_stale_leases(&machine, records.iter());
    store.unregister_dead(&machine);
    store.remove_debris(&machine);
    Ok(swept)
}

/// Drops what is stored about a run that no guard holds. This signals nothing.
pub fn forget(store: &Store, target: &Target) -> Result<RunId> {
    let found = target.find(store)?;
    if let Found::Recorded(record) = &found
        && matches!(run::state_of(record, &run::identify()?), State::Running | State::Stopping)
    {
        let id = &record.id;
        return Err(ErrorKind::Refused
            .because(format!("run {id} is still guarded; `procward stop {id}` ends it")));
    }
    store.remove(found.id())?;
    store.remove_finished(found.id());
    Ok(found.id().clone())
}

fn side_by_side<T: Send, R: Send>(mut items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::new();
    while !items.is_empty() {
        std::thread::scope(|scope| {
            let batch = items.drain(..items.len().min(AT_ONCE));
            let threads: Vec<_> = batch.map(|item| scope.spawn(|| work(item))).collect();
            let finish = |thread: std::thread::ScopedJoinHandle<'_, R>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            results.extend(threads.into_iter().map(finish));
        });
    }
    results
}
