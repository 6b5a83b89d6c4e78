//! From a new process to a session whose command is running.

use std::path::PathBuf;
use std::time::Duration;

use procward_core::wire::{
    EndedBy, ErrorKind, Leftovers, Notice, Order, OsText, Program, Record, RunId, Start, Started,
};
use procward_sys::poll::Poll;
use procward_sys::spawn::Stdio;
use procward_sys::{terminal, this_process};
use serde::{Deserialize, Serialize};

use super::{Console, Host, Outpost};
use crate::channel::Channel;
use crate::error::{Context, Result};
use crate::record::{BoundClaim, Lock, Store};
use crate::run::{self, Front, Manner, Setting};
use crate::session::Archive;
use crate::session::shell::{self, set};

const MOST_HISTORY: u32 = 1_000_000;
/// Clients and prompt marks are read from the log, so it has to hold a whole batch of output.
const SMALLEST_LOG: u64 = 64 << 10;
/// Longer than a start that has to replace another run.
const TWIN_PATIENCE: Duration = Duration::from_secs(60);
/// The longest path that `ssh` can connect to.
const LONGEST_SOCKET_PATH: usize = 107;

/// What a new host is told. It has the caller's environment and folder already.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub store: [OsText; 2],
    pub start: Start,
    pub descriptor_limit: Option<u64>,
}

/// Starts the session, tells the launcher how that went, and serves it. `reserve_name` is asked
/// only for a session that is new.
pub fn serve(
    opening: Opening,
    launcher: Channel,
    reserve_name: impl FnOnce() -> Result<Option<Lock>>,
) {
    let mut launcher = Some(launcher);
    let (started, host) = match start_once(opening, &mut launcher, reserve_name) {
        Ok((started, host)) => (Ok(started), host),
        Err(error) => (Err(error), None),
    };
    launcher.into_iter().for_each(|mut launcher| launcher.send(&started));
    host.into_iter().for_each(Host::serve);
}

/// A key decides the id, so that a retry finds the first attempt without a search.
pub fn id_for(store: &Store, key: &str) -> RunId {
    RunId::from_key(
        &[store.runtime().as_os_str().as_encoded_bytes(), b"\0", key.as_bytes()].concat(),
    )
}

fn start_once(
    opening: Opening,
    launcher: &mut Option<Channel>,
    reserve_name: impl FnOnce() -> Result<Option<Lock>>,
) -> Result<(Started, Option<Host>)> {
    let Opening { store, start, descriptor_limit } = opening;
    let store = Store::from_folders(store);
    this_process::leave_session().context("leave the daemon's session")?;
    let id = id_for(&store, start.key.as_deref().unwrap_or_default());
    let lock = store.lock(id.as_str(), TWIN_PATIENCE)?;
    let earlier = store.load(&id).or_else(|| Some(Ok(store.load_finished(&id)?.record)));
    let result = match earlier {
        Some(Ok(record)) if record.key == start.key => Ok((started(&record, false), None)),
        Some(_) => Err(ErrorKind::Failed
            .because(format!("the id {id} is taken; start again with another key"))),
        None => reserve_name().and_then(|name_lock| {
            descriptor_limit
                .into_iter()
                .for_each(|limit| this_process::set_descriptor_limit(Some(limit)));
            let host = launch(&store, id, start, name_lock, launcher)?;
            Ok((started(&host.front.record, true), Some(host)))
        }),
    };
    lock.retire();
    result
}

fn started(record: &Record, created: bool) -> Started {
    Started { id: record.id.clone(), name: record.name.clone(), pids: record.pids(), created }
}

fn launch(
    store: &Store,
    id: RunId,
    start: Start,
    name_lock: Option<Lock>,
    launcher: &mut Option<Channel>,
) -> Result<Host> {
    let Start { mut spec, size, history, max_log, key, claim, caller } = start;
    if history.is_some_and(|lines| lines > MOST_HISTORY) {
        return Err(
            ErrorKind::Invalid.because(format!("history is limited to {MOST_HISTORY} lines"))
        );
    }
    if max_log.is_some_and(|bytes| bytes < SMALLEST_LOG) {
        return Err(ErrorKind::Invalid.because("the log needs at least 64KiB"));
    }
    let claim = claim.map(|terms| BoundClaim::new(&terms, &run::identify()?)).transpose()?;
    let agent = prepare_environment(&mut spec.program, Outpost::agent_link(store, &id));
    let shown_command = spec.program.command.iter().map(|word| word.lossy()).collect();
    let root = shell::add_marks(&mut spec.program, || store.runtime_folder("shell").ok());
    // A session has no caller to return to, so to keep its leftovers is to wait for them.
    if spec.policy.leftovers == Leftovers::Keep {
        spec.policy.leftovers = Leftovers::Wait;
    }
    spec.policy.until_eof = false;
    // The host's own files have to stay usable.
    caller.umask.into_iter().for_each(|mask| this_process::set_umask(mask & 0o077));
    let (master, side) =
        terminal::open_pty(size.columns(), size.rows()).context("open a terminal")?;
    let enrolment = Some(run::Enrolment { id: id.clone(), key, shown_command });
    let setting =
        Setting { enrolment, ..Setting::new(Manner::Host, Stdio::Terminal(side), name_lock) };
    let (mut front, (master, kept)) =
        Front::start_publishing(store, &spec, setting, |_| Ok((master, launcher.take())))?;
    *launcher = kept;
    let settle_in = |front: &mut Front| -> Result<_> {
        await_start(front)?;
        Ok((
            master.try_clone().context("open a terminal")?,
            Outpost::open(store, &front.record, agent)?,
        ))
    };
    let (input, outpost) = settle_in(&mut front).inspect_err(|_| abandon(store, &mut front))?;
    let mut console = Console::new(
        vec![master],
        Some(input),
        Some(size),
        history,
        Archive::create_log(store, &id, max_log),
    );
    console.tag = (root == shell::Root::MarkedShell).then(|| format!("aid={id}"));
    Ok(Host {
        root,
        claims: claim.into_iter().collect(),
        ..Host::new(store, front, console, outpost)
    })
}

/// Returns the agent that the session's `SSH_AUTH_SOCK` is to lead to.
fn prepare_environment(program: &mut Program, agent_link: PathBuf) -> Option<PathBuf> {
    if program.command.is_empty() {
        let users = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
        program.command.push(users.unwrap_or("/bin/sh".into()).into());
    }
    // These describe the caller's terminal. They come first, so that the caller can still set them.
    program.unset.extend(["COLUMNS", "LINES"].map(Into::into));
    program.env.insert(0, ("TERM".into(), "xterm-256color".into()));
    let agent = shell::variable(program, "SSH_AUTH_SOCK")
        .filter(|_| agent_link.as_os_str().len() <= LONGEST_SOCKET_PATH)?;
    let agent =
        agent.as_path().canonicalize().or_else(|_| std::path::absolute(agent.as_path())).ok()?;
    set(program, "SSH_AUTH_SOCK", agent_link);
    Some(agent)
}

fn await_start(front: &mut Front) -> Result<()> {
    loop {
        match next_notice(front) {
            Some(Notice::Started { .. }) => return Ok(()),
            Some(Notice::Failed(error)) => return Err(error),
            Some(_) => {}
            None => return Err(ErrorKind::Failed.because("the session ended before it began")),
        }
    }
}

/// A session that never started leaves nothing behind.
fn abandon(store: &Store, front: &mut Front) {
    front.order(Order::End(EndedBy::Stop));
    while next_notice(front).is_some() {}
    store.remove_finished(&front.record.id);
}

fn next_notice(front: &mut Front) -> Option<Notice> {
    loop {
        while front.next_signal().is_some() {}
        match front.next_notice() {
            None if !front.is_over() => {}
            notice => return notice,
        }
        let mut poll = Poll::default();
        front.watch(&mut poll, ());
        poll.wait(None);
    }
}
