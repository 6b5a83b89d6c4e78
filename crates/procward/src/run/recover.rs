//! Ending a run from outside: through its keeper while that lives, and from evidence afterwards.

use std::time::Duration;

use procward_core::Moment;
use procward_core::census::Census;
use procward_core::process::{Identity, Member, Miss, Pinned, Presence, Signal};
use procward_core::wire::{
    Cleanup, EndedBy, ErrorKind, Machine, Phase, Proof, Record, Report, State,
};
use procward_sys::children::Brood;
use procward_sys::machine::now;
use procward_sys::poll::{self, Interest};
use procward_sys::signals::Deferral;
use procward_sys::table::System;
use procward_sys::this_process;

use super::{Custody, conclude};
use crate::error::Result;
use crate::record::{Store, wall_clock_ms};

/// Longer than all that follows the grace in a teardown.
const AFTER_GRACE: Duration = Duration::from_secs(15);
/// How long a front gets to return once its run is finished.
const FRONT_PATIENCE: Duration = Duration::from_secs(2);

/// What a record's guards show, seen from `machine`.
pub fn state_of(record: &Record, machine: &Machine) -> State {
    if record.machine.boot_id != machine.boot_id {
        return State::Abandoned;
    }
    if record.machine != *machine {
        return State::Unknown;
    }
    let presence = |guard: &Identity| Pinned::presence(&System::default(), guard);
    let keeper = presence(&record.keeper);
    if keeper == Presence::Present {
        return if record.phase == Phase::Running { State::Running } else { State::Stopping };
    }
    match (keeper, record.front.as_ref().map_or(Presence::Absent, presence)) {
        (Presence::Absent, Presence::Absent) => State::Abandoned,
        (Presence::Absent, Presence::Present) => State::Stopping,
        _ => State::Unknown,
    }
}

/// Finishes an abandoned run. Returns `None` if somebody else has finished it meanwhile.
pub fn recover(store: &Store, machine: &Machine, seen: &Record) -> Result<Option<Report>> {
    let lock = match store.lock(seen.id.as_str(), longest_teardown(seen)) {
        Err(error) if error.kind == ErrorKind::TimedOut => return Err(error),
        // The lock only saves work, so an unwritable folder does not cost the teardown.
        lock => lock.ok(),
    };
    let report = match store.load(&seen.id) {
        Some(Ok(record)) => Some(end_by_evidence(store, machine, record)),
        Some(Err(cause)) => {
            return Err(ErrorKind::Unknown.because(format!("run {}: {cause}", seen.id)));
        }
        None => None,
    };
    if let Some(lock) = lock.filter(|_| store.load(&seen.id).is_none()) {
        lock.retire();
    }
    Ok(report)
}

fn end_by_evidence(store: &Store, machine: &Machine, mut record: Record) -> Report {
    let _uninterrupted = Deferral::begin();
    if record.phase == Phase::Running {
        record.phase = Phase::Stopping(EndedBy::GuardLost);
    }
    if record.machine.boot_id != machine.boot_id {
        // No process outlives its boot, and its PIDs and lease mean nothing in this one.
        record.lease = None;
        let mut cleanup = Cleanup::new(Proof::Observed, Vec::new(), Vec::new(), Vec::new());
        conclude::release(&record, &mut cleanup, Census::empty);
        return conclude::file(store, &record, cleanup).0;
    }
    let mut custody = Custody::by_ledger(store, record, None);
    custody.begin(EndedBy::GuardLost, Duration::ZERO);
    custody.look_until_over();
    custody.conclude(Brood::Some).0.report
}

/// A run whose guards were asked to end it.
pub struct RequestedStop {
    record: Record,
    asked_at_ms: u64,
    deadline: Moment,
}

impl RequestedStop {
    /// Asks, without waiting. A stopped guard is continued, so that it can answer.
    pub fn ask(record: Record, machine: &Machine) -> Result<Self> {
        let (table, asked_at_ms) = (System::default(), wall_clock_ms());
        let tell = |guard: &Identity, signals: &[Signal]| {
            Member::recorded(&table, &record, guard).and_then(|guard| guard.signal(&table, signals))
        };
        let told = match state_of(&record, machine) {
            State::Abandoned => Ok(()),
            State::Unknown => Err(Miss::Unavailable),
            _ => tell(&record.keeper, &[Signal::Term, Signal::Cont]),
        };
        match (told, &record.front) {
            (Err(Miss::Unavailable), _) => {
                let message = format!(
                    "run {} cannot be checked from here, so nothing was signalled",
                    record.id
                );
                return Err(ErrorKind::Unknown.because(message));
            }
            (Err(Miss::Gone), Some(front)) => _ = tell(front, &[Signal::Cont]),
            _ => {}
        }
        Ok(Self { deadline: now() + longest_teardown(&record), record, asked_at_ms })
    }

    /// Waits for the guards, and finishes the run if they did not.
    pub fn wait(self, store: &Store, machine: &Machine) -> Result<Report> {
        let Self { record, asked_at_ms, deadline } = self;
        let was_abandoned = state_of(&record, machine) == State::Abandoned;
        let filed = || {
            let finished = store.load_finished(&record.id)?;
            let is_current =
                finished.report.cleanup.is_clean() || finished.ended_at_ms > asked_at_ms;
            is_current.then_some(finished.report)
        };
        if !was_abandoned {
            await_exit(&record.keeper, deadline);
            let deadline =
                if store.load(&record.id).is_none() { now() + FRONT_PATIENCE } else { deadline };
            record.front.iter().for_each(|front| await_exit(front, deadline));
        }
        // To a guard that judges by circumstance, this very process can look like a member.
        let blames_us = |report: &Report| {
            report.cleanup.unresolved.iter().any(|entry| entry.pid == Some(this_process::pid()))
        };
        let stopped_before = match filed() {
            Some(report) if !blames_us(&report) => return Ok(report),
            report => report.map(|report| report.cleanup.stopped).unwrap_or_default(),
        };
        let is_on_record = store.load(&record.id).is_some();
        let is_unguarded = state_of(&record, machine) == State::Abandoned;
        let keeper = Pinned::presence(&System::default(), &record.keeper);
        if !is_unguarded && (is_on_record || keeper != Presence::Absent) {
            let message =
                format!("run {} was asked to stop, but its guards have not finished", record.id);
            return Err(ErrorKind::TimedOut.because(message));
        }
        let report = recover(store, machine, &record)?.or_else(filed);
        // A missing record and no report prove nothing, so the evidence is read once more.
        let mut report = report.unwrap_or_else(|| {
            let record =
                Record { report: None, phase: Phase::Stopping(EndedBy::Stop), ..record.clone() };
            end_by_evidence(store, machine, record)
        });
        report.cleanup.stopped.splice(..0, stopped_before);
        Ok(report)
    }
}

fn await_exit(process: &Identity, deadline: Moment) {
    if let Ok(pinned) = Pinned::find(&System::default(), process) {
        poll::wait_for(pinned.handle(), Interest::Read, Some(deadline));
    }
}

/// How long a teardown can take.
pub fn longest_teardown(record: &Record) -> Duration {
    record.grace.0.saturating_add(AFTER_GRACE)
}
