//! `doctor`.

use procward_core::wire::{Machine, RunId, State};
use procward_sys::cgroup::Lease;
use procward_sys::table::System;
use procward_sys::{files, machine, procfs, service_manager};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Query, list};
use crate::error::{Context, Result};
use crate::record::Store;
use crate::run;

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
    let machine = match run::identify() {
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
                store.runtime_folder("runs"),
                "Records",
                "Runs are guarded, but cannot be named, listed or swept",
            ),
        ),
        finding(
            "state-folder",
            folder(
                store.state_folder("finished"),
                "Finished reports",
                "Reports and logs are not kept",
            ),
        ),
        finding("logout", logout()),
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

fn folder(made: Result<std::path::PathBuf>, content: &str, loss: &str) -> (Level, String) {
    match made
        .and_then(|path| files::check_writable(&path).context_at("write to", &path).map(|()| path))
    {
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

fn logout() -> (Level, String) {
    match (service_manager::has_user_manager(), service_manager::is_booted()) {
        (true, _) => either(
            service_manager::lingers(),
            "Sessions get a systemd scope of their own, and outlive both your app's service and logout.",
            "Sessions get a systemd scope of their own, but your last logout ends them; `loginctl enable-linger` prevents that.",
        ),
        (false, is_booted) => either(
            !is_booted,
            "No systemd is running, so logout does not end sessions.",
            "No systemd user manager is in reach, so sessions stay in the caller's unit: stopping that ends them, as does logout if logind has KillUserProcesses=yes.",
        ),
    }
}
