//! The claims that no single host can keep: holds on labels, and which session has an exclusive key.

use std::collections::BTreeMap;
use std::time::Duration;

use procward_core::process::{Identity, Pinned, Presence};
use procward_core::wire::{Claim, ErrorKind, Labels, Machine, Record, RunId, SCHEMA, Terms};
use procward_sys::table::System;
use serde::{Deserialize, Serialize};

use super::{Lock, Store, file, presence, wall_clock_ms};
use crate::error::Result;

const LONGEST_KEY: usize = 4096;
const LOCK_PATIENCE: Duration = Duration::from_secs(15);

/// A claim, with what is needed to tell whether it still holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BoundClaim {
    pub claim: Claim,
    process: Option<(Identity, Machine)>,
}

impl BoundClaim {
    pub fn new(terms: &Terms, here: &Machine) -> Result<Self> {
        let Terms { key, pid, duration, exclusive } = terms.clone();
        if key.is_empty() || key.len() > LONGEST_KEY {
            return Err(ErrorKind::Invalid
                .because(format!("a claim's key must have 1 to {LONGEST_KEY} bytes")));
        }
        let pin = |pid| match Pinned::new(&System::default(), pid) {
            Ok(pinned) => Ok((pinned.identity, here.clone())),
            Err(_) => Err(ErrorKind::OwnerGone
                .because(format!("PID {pid} is not running, so it cannot hold a claim"))),
        };
        let until_ms = duration.map(|duration| wall_clock_ms().saturating_add(duration.into()));
        Ok(Self {
            process: pid.map(pin).transpose()?,
            claim: Claim { key, pid, until_ms, exclusive },
        })
    }

    /// A claim lapses only when its time is up or its process is proved dead.
    pub fn holds(&self, here: &Machine) -> bool {
        self.claim.until_ms.is_none_or(|until| wall_clock_ms() < until)
            && self
                .process
                .as_ref()
                .is_none_or(|(process, home)| presence(process, home, here) != Presence::Absent)
    }
}

/// A claim on every session, present or future, that has these labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    pub labels: Labels,
    pub scope: Option<String>,
    pub bound: BoundClaim,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holds {
    schema: u32,
    pub on_labels: Vec<Hold>,
    /// The session that last took each exclusive key. Its host knows whether that still holds.
    pub exclusive: BTreeMap<String, RunId>,
}

impl Holds {
    pub fn on(&self, record: &Record) -> Vec<Claim> {
        let covering = self
            .on_labels
            .iter()
            .filter(|hold| record.matches(&hold.labels, hold.scope.as_deref()));
        covering.map(|hold| hold.bound.claim.clone()).collect()
    }
}

impl Store {
    /// Held while the holds change, and while `prune` acts on them.
    pub(crate) fn lock_holds(&self) -> Result<Lock> {
        self.lock("holds", LOCK_PATIENCE)
    }

    /// The holds that have not lapsed.
    pub(crate) fn load_holds(&self, here: &Machine) -> Result<Holds> {
        let path = self.runtime.join("claims/holds.json");
        let none =
            || Ok(Holds { schema: SCHEMA, on_labels: Vec::new(), exclusive: BTreeMap::new() });
        let unknown = |cause| {
            ErrorKind::Unknown
                .because(format!("the holds in {} are unknown: {cause}", path.display()))
        };
        let mut holds = file::load(&path).unwrap_or_else(none).map_err(unknown)?;
        holds.on_labels.retain(|hold| hold.bound.holds(here));
        Ok(holds)
    }

    pub(crate) fn save_holds(&self, holds: &Holds, _held: &Lock) -> Result<()> {
        file::save(&self.runtime_folder("claims")?.join("holds.json"), holds)
    }
}
