//! Reaching the daemons that are running. Nothing here launches one.

use std::time::Duration;

use procward_core::wire::{ErrorKind, Machine, State};
use procward_sys::machine::now;

use super::Generation;
use super::endpoint::{Endpoint, Incumbent};
use super::line::Line;
use crate::error::Result;
use crate::record::{Store, identify};

const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

/// Every daemon that is not proved dead.
pub fn generations(store: &Store) -> Result<Vec<Generation>> {
    let machine = identify()?;
    Ok(Endpoint::all(store).iter().filter_map(|endpoint| describe(endpoint, &machine)).collect())
}

fn describe(endpoint: &Endpoint, machine: &Machine) -> Option<Generation> {
    let mut generation = Generation {
        protocol: endpoint.protocol,
        pid: None,
        nonce: None,
        socket: endpoint.socket().display().to_string(),
        sessions: None,
        clients: None,
        state: State::Unknown,
        detail: None,
    };
    let identity = match reach(endpoint, machine, true, STATUS_TIMEOUT) {
        Ok(None) => return None,
        Ok(Some(Line { welcome, .. })) => {
            generation.state = State::Running;
            generation.sessions = Some(welcome.sessions);
            generation.clients = Some(welcome.clients);
            welcome.identity
        }
        Err(error) => {
            generation.detail = Some(error.message);
            let Incumbent::Alive(incumbent) = endpoint.incumbent(machine) else {
                return Some(generation);
            };
            incumbent.identity
        }
    };
    generation.pid = Some(identity.process.pid);
    generation.nonce = Some(identity.nonce);
    Some(generation)
}

/// Connects to the incumbent, if there is one.
pub fn reach(
    endpoint: &Endpoint,
    machine: &Machine,
    observe: bool,
    limit: Duration,
) -> Result<Option<Line>> {
    let deadline = now() + limit;
    loop {
        let cause = match endpoint.incumbent(machine) {
            Incumbent::None => return Ok(None),
            Incumbent::Unknown(cause) => cause,
            Incumbent::Alive(incumbent) => {
                match Line::open(endpoint, &incumbent, observe, deadline)? {
                    Ok(line) => return Ok(Some(line)),
                    Err(cause) => cause,
                }
            }
        };
        if now() >= deadline {
            return Err(ErrorKind::TimedOut.because(endpoint.advice(&cause)));
        }
        // It may be starting or leaving.
        std::thread::sleep(Duration::from_millis(5));
    }
}
