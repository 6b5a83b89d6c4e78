//! The threads that run operations, so that a slow one holds up nobody else.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use procward_core::process::Pid;
use procward_core::wire::{Error, ErrorKind, Machine, Report, RunId, Start, Started};
use procward_sys::{descriptors, this_process};
use serde::Deserialize;
use serde_json::Value;

use super::requests::leaving;
use crate::error::{Context as _, Result};
use crate::ops::{self, Context};
use crate::protocol::endpoint::Endpoint;
use crate::protocol::{Attach, Attached, Method, Operation, rpc};
use crate::record::{Service, Store};
use crate::session::{Handover, Patience};

const MOST_IN_FLIGHT: usize = 4096;
const STACK_BYTES: usize = 512 << 10;

pub enum Done {
    Request { connection: u64, ticket: u64, response: Vec<u8>, started: Option<Started> },
    Session(RunId, Option<Report>),
    Sweep,
}

/// Stands for a request in flight. Dropping it cancels the request.
pub struct Ticket {
    pub number: u64,
    line: Option<UnixStream>,
}

impl Ticket {
    pub fn cancel(&mut self) {
        self.line = None;
    }
}

struct Shared {
    store: Store,
    children: Mutex<Vec<Child>>,
    descriptor_limit: Option<u64>,
    results: mpsc::Sender<Done>,
    /// Written to after each result. It becomes readable when the daemon stops watching.
    bell: UnixStream,
    is_leaving: AtomicBool,
}

impl Shared {
    fn context<'a>(&'a self, client: Option<Pid>, cancel: BorrowedFd<'a>) -> Context<'a> {
        Context {
            store: &self.store,
            binary: this_process::own_executable(),
            client,
            patience: Patience { deadline: None, cancel: Some(cancel) },
            children: &self.children,
            descriptor_limit: self.descriptor_limit,
        }
    }

    /// What was cancelled because the daemon is leaving is the next daemon's to serve.
    fn send_on(&self, error: Error) -> Error {
        let is_leaving = self.is_leaving.load(Ordering::SeqCst);
        if is_leaving && error.kind == ErrorKind::Cancelled { leaving() } else { error }
    }

    fn report(&self, done: Done) {
        let _ = self.results.send(done);
        // A full socket is ringing already.
        let _ = descriptors::send(&self.bell, &[0]);
    }
}

pub struct Workers {
    shared: Arc<Shared>,
    results: mpsc::Receiver<Done>,
    bell: UnixStream,
    running: usize,
    requests: usize,
    tickets: u64,
}

impl Workers {
    pub fn new(store: &Store) -> Result<Self> {
        this_process::trim_memory();
        let ((bell, theirs), (sender, results)) =
            (UnixStream::pair().context("make a socket")?, mpsc::channel());
        let shared = Shared {
            store: store.clone(),
            children: Mutex::default(),
            descriptor_limit: this_process::raise_descriptor_limit(),
            results: sender,
            bell: theirs,
            is_leaving: AtomicBool::new(false),
        };
        Ok(Self { shared: Arc::new(shared), results, bell, running: 0, requests: 0, tickets: 0 })
    }

    /// How many requests are being served.
    pub fn in_flight(&self) -> usize {
        self.requests
    }

    /// Whether no thread is at work, on a request or a sweep.
    pub fn is_idle(&self) -> bool {
        self.running == 0
    }

    fn spawn(&mut self, work: impl FnOnce(&Shared) -> Done + Send + 'static) -> Result<()> {
        let shared = Arc::clone(&self.shared);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn(move || shared.report(work(&shared))).context("start a thread")?;
        self.running += 1;
        Ok(())
    }

    pub fn perform(
        &mut self,
        connection: u64,
        client: Option<Pid>,
        request: &rpc::Request,
        operation: Operation,
        params: Value,
    ) -> Result<Ticket> {
        if self.requests >= MOST_IN_FLIGHT {
            return Err(ErrorKind::Refused
                .because(format!("the daemon serves at most {MOST_IN_FLIGHT} requests at once")));
        }
        let (line, cancel) = UnixStream::pair().context("make a socket")?;
        self.tickets += 1;
        let (ticket, id, is_start) =
            (self.tickets, request.id.clone(), request.method == Start::NAME);
        self.spawn(move |shared| {
            let result = (operation.perform)(params, &shared.context(client, cancel.as_fd()))
                .map_err(|error| if operation.can_move() { shared.send_on(error) } else { error });
            let started = result
                .as_ref()
                .ok()
                .filter(|_| is_start)
                .and_then(|reply| Started::deserialize(reply).ok());
            Done::Request {
                connection,
                ticket,
                response: rpc::response(id.as_ref(), &result),
                started,
            }
        })?;
        self.requests += 1;
        Ok(Ticket { number: ticket, line: Some(line) })
    }

    /// If no thread can be had, the client sees its connection close, and tries again.
    pub fn attach(
        &mut self,
        pid: Option<Pid>,
        id: Option<Value>,
        params: Attach,
        socket: UnixStream,
    ) {
        let spawned = self.spawn(move |shared| {
            let handover = |session: &RunId| {
                let reply = rpc::response(id.as_ref(), &Ok(Attached { id: session.clone() }));
                Handover {
                    attach: params.options,
                    pid,
                    greeting: String::from_utf8_lossy(&reply).into(),
                }
            };
            let context = shared.context(pid, shared.bell.as_fd());
            let result =
                ops::attach(context.store, &params.target, handover, &socket, context.patience)
                    .map_err(|error| shared.send_on(error));
            if result.is_err() {
                let _ = descriptors::send(&socket, &rpc::response(id.as_ref(), &result));
            }
            Done::Request { connection: 0, ticket: 0, response: Vec::new(), started: None }
        });
        self.requests += usize::from(spawned.is_ok());
    }

    pub fn sweep(&mut self, machine: Machine) {
        // What a failed sweep leaves, the next one finds.
        let _ = self.spawn(move |shared| {
            Endpoint::all(&shared.store).iter().for_each(|it| it.clear_if_dead(&machine));
            let _ = ops::sweep(&shared.store);
            Done::Sweep
        });
    }

    /// Waits for the keeper of a session whose host has exited, and sweeps up if both were killed.
    pub fn finish_session(&mut self, id: RunId, host: Service) {
        let unswept = Done::Session(id.clone(), None);
        let spawned = self.spawn(move |shared| {
            let patience = shared.context(None, shared.bell.as_fd()).patience;
            let report = ops::await_report(&shared.store, &id, patience).ok();
            shared.store.unregister(&host);
            Done::Session(id, report)
        });
        if spawned.is_err() {
            self.running += 1;
            self.shared.report(unswept);
        }
    }

    /// Ends the waits that are the daemon's own, and has cancelled requests sent to the next daemon.
    pub fn stop_watching(&self) {
        self.shared.is_leaving.store(true, Ordering::SeqCst);
        let _ = descriptors::send(&self.bell, &[0]);
    }

    pub fn collect(&mut self) -> Vec<Done> {
        let _ = descriptors::receive(&self.bell, &mut Vec::new());
        let results: Vec<Done> = self.results.try_iter().collect();
        self.running -= results.len();
        self.requests -= results.iter().filter(|done| matches!(done, Done::Request { .. })).count();
        results
    }

    /// Reaps the hosts that have exited. Workers reap their other children themselves.
    pub fn reap(&self) {
        self.shared
            .children
            .lock()
            .into_iter()
            .for_each(|mut hosts| hosts.retain_mut(|host| matches!(host.try_wait(), Ok(None))));
    }
}

impl AsFd for Workers {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
