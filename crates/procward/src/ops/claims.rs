//! `claim` and `release`, and the check that keeps `stop` from ending what others hold.

use procward_core::idleness::Evidence;
use procward_core::process::Presence;
use procward_core::wire::{
    Authority, Claim, ErrorKind, Kind, Labels, Machine, Record, RunId, State, Terms,
};

use super::terminal::find_session;
use super::{Judging, Target, list};
use crate::error::Result;
use crate::record::{BoundClaim, Hold, Lock, Store};
use crate::run;
use crate::session::{Inquiry, Request, Session, Status};

/// What a claim is on.
pub(crate) enum Subject {
    Session(Target),
    /// Every session that has these labels, now or later, within the scope if there is one.
    Labels(Labels, Option<String>),
}

/// Once this returns, no prune ends what it covers.
pub(crate) fn claim(store: &Store, subject: Subject, terms: &Terms) -> Result<Claim> {
    let machine = run::identify()?;
    let bound = BoundClaim::new(terms, &machine)?;
    match subject {
        Subject::Session(target) => {
            let session = find_session(store, &target)?;
            let _keys = reserve_key(store, terms, &session.record.id)?;
            session
                .ask::<()>(&Request::Claim(bound.clone()), None)?
                .ok_or_else(|| session.ended())?;
        }
        Subject::Labels(..) if terms.exclusive => {
            return Err(ErrorKind::Invalid
                .because("a hold on labels covers many sessions, so it cannot be exclusive"));
        }
        Subject::Labels(labels, scope) => {
            let lock = store.lock_holds()?;
            let mut holds = store.load_holds(&machine)?;
            let is_renewed = |hold: &Hold| {
                (&hold.labels, &hold.scope, &hold.bound.claim.key, hold.bound.claim.pid)
                    == (&labels, &scope, &terms.key, terms.pid)
            };
            holds.on_labels.retain(|hold| !is_renewed(hold));
            holds.on_labels.push(Hold { labels, scope, bound: bound.clone() });
            store.save_holds(&holds, &lock)?;
        }
    }
    Ok(bound.claim)
}

/// Says whether there was such a claim.
pub(crate) fn release(store: &Store, subject: Subject, key: &str) -> Result<bool> {
    match subject {
        Subject::Session(target) => Ok(find_session(store, &target)?
            .ask(&Request::Release { key: key.into() }, None)?
            .unwrap_or(false)),
        Subject::Labels(labels, scope) => {
            let lock = store.lock_holds()?;
            let mut holds = store.load_holds(&run::identify()?)?;
            let is_meant = |hold: &mut Hold| {
                (&hold.labels, &hold.scope, &*hold.bound.claim.key) == (&labels, &scope, key)
            };
            let released = holds.on_labels.extract_if(.., is_meant).count() > 0;
            store.save_holds(&holds, &lock).map(|()| released)
        }
    }
}

/// Checks that no other session has the key exclusively. Hold the lock until the claim is made.
pub(super) fn reserve_key(store: &Store, terms: &Terms, id: &RunId) -> Result<Lock> {
    let (machine, lock, key) = (run::identify()?, store.lock_holds()?, &terms.key);
    let mut holds = store.load_holds(&machine)?;
    if let Some(other) = holds.exclusive.get(key).filter(|other| *other != id) {
        let held = |how: &str| {
            ErrorKind::Held.because(format!("the exclusive key '{key}' {how} session {other}"))
        };
        match exclusive_claim(store, other, key, &machine) {
            Presence::Present => return Err(held("is held on")),
            Presence::Unknown => return Err(held("may still be held on the unreachable")),
            Presence::Absent => {}
        }
    }
    if terms.exclusive {
        holds.exclusive.retain(|_, holder| store.load(holder).is_some());
        holds.exclusive.insert(key.clone(), id.clone());
        store.save_holds(&holds, &lock)?;
    }
    Ok(lock)
}

fn exclusive_claim(store: &Store, id: &RunId, key: &str, machine: &Machine) -> Presence {
    let session = match store.load(id) {
        None => return Presence::Absent,
        Some(Err(_)) => return Presence::Unknown,
        Some(Ok(record)) => Session { store, record, machine: machine.clone() },
    };
    match session
        .ask::<Status>(&Request::Status(Inquiry::default()), None)
        .map(|status| status.map(|it| it.facts.claims))
    {
        Ok(Some(Some(claims)))
            if claims.iter().any(|claim| claim.exclusive && claim.key == key) =>
        {
            Presence::Present
        }
        Ok(None | Some(Some(_))) => Presence::Absent,
        Ok(Some(None)) | Err(_) => Presence::Unknown,
    }
}

/// Fails, naming the holders, if any of these is a running session that another holds or may hold.
pub(super) fn check_unheld(
    store: &Store,
    records: &[Record],
    authority: &Authority,
    machine: &Machine,
) -> Result<()> {
    let is_live_session = |record: &&Record| {
        record.kind == Kind::Session && run::state_of(record, machine) == State::Running
    };
    let sessions: Vec<&Record> =
        records.iter().filter(|_| !authority.force).filter(is_live_session).collect();
    let holders = |record: &Record, _: Option<&Status>, evidence: Evidence<'_>| {
        let (ownership, reasons) = evidence.ownership(authority.key.as_deref());
        // A session that ended while it was being asked is nobody's.
        let is_held = ownership != Presence::Absent
            && store.load(&record.id).is_some()
            && is_live_session(&record);
        let name = record.name.as_ref().map(|name| format!(" '{name}'")).unwrap_or_default();
        let how = if ownership == Presence::Present { "is" } else { "may be" };
        is_held.then(|| format!("session {}{name} {how} in use: {}", record.id, reasons.join(", ")))
    };
    let held: Vec<String> = list::weigh(store, &sessions, &Judging::default(), machine, holders)
        .into_iter()
        .flatten()
        .collect();
    if held.is_empty() { Ok(()) } else { Err(ErrorKind::Held.because(held.join("; "))) }
}
