//! `doctor`.

use std::process::{Command, Stdio};

use procward_core::process::Pid;
use procward_core::wire::{Machine, RunId, State};
use procward_sys::cgroup::Lease;
use procward_sys::service_manager::{self, Unit};
use procward_sys::table::System;
use procward_sys::{machine, procfs, terminal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Query, list};
use crate::binary::Reaped;
use crate::error::{Context, Result};
use crate::placement::{Placement, Purpose};
use crate::record::{Store, identify};
use crate::run;
use crate::session::HostEndpoint;

/// One thing that was checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A short, stable name for it.
    pub check: String,
    /// How it turned out.
    pub level: Level,
    /// What was found, and what follows from it.
    pub detail: String,
}

/// How a check turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// It works.
    Ok,
    /// procward works without it, as the detail says.
    Limited,
    /// It must be fixed.
    Broken,
}

/// Tries out what procward uses on this machine.
pub fn doctor(store: &Store) -> Vec<Finding> {
    let finding = |check: &str, (level, detail): (Level, String)| Finding {
        check: check.into(),
        level,
        detail,
    };
    let machine = match identify() {
        Ok(machine) => machine,
        Err(error) => {
            return vec![finding(
                "processes",
                (Level::Broken, format!("{error}. No run can start.")),
            )];
        }
    };
    let table = System::default();
    let has_inode = run::this_process(&table).is_ok_and(|me| me.identity.inode.is_some());
    vec![
        finding(
            "processes",
            (
                Level::Ok,
                "pidfds and /proc work, so runs are ended whole, with the kernel's proof.".into(),
            ),
        ),
        finding(
            "identity",
            either(
                has_inode,
                "Each process has an inode of its own, so a record never mistakes a reused PID.",
                "Before Linux 6.9, `sweep` needs a lease or the token to trust a recorded PID.",
            ),
        ),
        finding(
            "children",
            either(
                procfs::has_children_files(),
                "The kernel lists children, so a teardown costs in proportion to the run.",
                "The kernel lists no children, so a teardown reads every process. It is slower, and as thorough.",
            ),
        ),
        finding("lease", lease(&machine)),
        finding(
            "runtime-folder",
            folder(
                store.try_runtime("alive").map(|()| store.runtime()),
                "Records",
                "Runs are guarded, but cannot be named, listed or swept",
            ),
        ),
        finding(
            "state-folder",
            folder(
                store.try_state("finished").map(|()| store.state()),
                "Finished reports",
                "Reports, logs and holds go to the runtime folder, and do not outlive it",
            ),
        ),
        finding("sessions", sessions(store)),
        finding("logout", logout(store)),
        finding("runs", runs(store)),
    ]
}

fn either(works: bool, if_so: &str, if_not: &str) -> (Level, String) {
    if works { (Level::Ok, if_so.into()) } else { (Level::Limited, if_not.into()) }
}

fn lease(machine: &Machine) -> (Level, String) {
    let try_out = || {
        let id = RunId::from_random(machine::random().context("make an id")?);
        let me = run::this_process(&System::default())?.identity;
        let lease = Lease::create(&id, machine.pid_namespace, me).context("make a cgroup")?;
        let entered = lease.check_enterable().context("enter a cgroup");
        lease.remove().context_at("remove", lease.path())?;
        entered.map(|()| lease.path().with_file_name(""))
    };
    match try_out() {
        Ok(folder) if machine::has_clone3() => (Level::Ok, format!(
            "Each run gets a cgroup in {}, so `sweep` finds members that hide their environment.", folder.display()
        )),
        Ok(_) => (Level::Limited, "Each run gets a cgroup, but clone3 is refused, which adds some milliseconds to each start.".into()),
        Err(error) => (Level::Limited, format!(
            "No lease ({error}). Runs are ended as surely; only `sweep`, after both guards were killed, has less evidence."
        )),
    }
}

fn folder(tried: Result<&std::path::Path>, content: &str, loss: &str) -> (Level, String) {
    match tried {
        Ok(path) => (Level::Ok, format!("{content} are kept in {}.", path.display())),
        Err(error) => (Level::Broken, format!("{loss}: {error}.")),
    }
}

fn runs(store: &Store) -> (Level, String) {
    let entries = match list(store, &Query::default()) {
        Ok(entries) => entries,
        Err(error) => return (Level::Broken, format!("They cannot be listed: {error}.")),
    };
    let count = |state| entries.iter().filter(|entry| entry.state == state).count();
    match (count(State::Abandoned), count(State::Unknown)) {
        (0, 0) => (Level::Ok, format!("{} running, none abandoned.", count(State::Running))),
        (abandoned, unknown) => (
            Level::Limited,
            format!(
                "{abandoned} abandoned, which `procward sweep` finishes, and {unknown} unknown, which `procward ls` explains."
            ),
        ),
    }
}

fn sessions(store: &Store) -> (Level, String) {
    let terminal = || terminal::open_pty(1, 1).map(drop).context("open a terminal");
    match HostEndpoint::try_out(store).and_then(|()| terminal()) {
        Ok(()) => (Level::Ok, "A host can listen, be reached and open a terminal.".into()),
        Err(error) => (Level::Broken, format!("No session, helper or daemon can start: {error}.")),
    }
}

/// Has a stand-in placed as a session would be.
fn logout(store: &Store) -> (Level, String) {
    let Some(unit) = Unit::own() else {
        return (
            Level::Ok,
            "This is no systemd service or login, so nothing ends sessions with it.".into(),
        );
    };
    let quiet = Stdio::null;
    let spawned = Command::new("cat").stdin(Stdio::piped()).stdout(quiet()).stderr(quiet()).spawn();
    let mut stand_in = match spawned {
        Ok(child) => child,
        Err(cause) => {
            return (Level::Limited, format!("Not tried, because `cat` cannot start: {cause}."));
        }
    };
    let pid = i32::try_from(stand_in.id()).ok().and_then(Pid::new);
    let placement = pid.map(|pid| Placement::find(store, pid, Purpose::Trial)).unwrap_or_default();
    stand_in.stdin = None;
    Reaped(Some(stand_in)).wait();
    let warnings: Vec<String> = placement.warnings().collect();
    if !warnings.is_empty() {
        return (Level::Limited, format!("Started from here, {}.", warnings.join("; and ")));
    }
    match unit {
        _ if placement.has_scope => (Level::Ok, "Sessions get a systemd scope of their own, and outlive both this service or login and logout.".into()),
        Unit::Login(user) if service_manager::kills_at_logout(user).is_none() => (Level::Limited, "Sessions stay in this login, and logind does not say whether its end is theirs.".into()),
        _ => (Level::Ok, "Sessions stay in this service or login, whose end leaves them running.".into()),
    }
}
