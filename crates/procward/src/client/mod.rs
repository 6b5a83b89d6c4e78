//! Sessions, through the daemon.
//!
//! ```no_run
//! use procward::client::Client;
//! use procward::ops::Until;
//! use procward::protocol::Wait;
//!
//! let mut client = Client::connect(&procward::Store::from_env())?;
//! let shell = client.start(Default::default())?;
//! client.call(&Wait { target: shell.id.into(), until: Until::Prompt, ..Wait::default() })?;
//! # Ok::<(), procward::Error>(())
//! ```

mod connect;
mod generations;
mod line;
mod stream;

use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use procward_core::wire::{Caller, ErrorKind, Start, Started};
use procward_sys::machine::now;
use procward_sys::this_process;

use crate::error::Result;
use crate::protocol::endpoint::Endpoint;
use crate::protocol::{self, Attach, Event, Method, Subscribe, Welcome};
use crate::record::Store;
use connect::Dialer;
pub use generations::{generations, restart, retire};
use line::{Answer, Line};
pub use stream::Stream;

/// Each failed attempt has cost a daemon, so this many mean that something else is wrong.
const MOST_ATTEMPTS: usize = 20;

/// A connection to the daemon, which is launched if need be and replaced if it goes.
pub struct Client {
    dialer: Dialer,
    line: Line,
    is_subscribed: bool,
}

impl Client {
    /// Connects, launching the binary that `PROCWARD_BIN` or `PATH` names if need be.
    pub fn connect(store: &Store) -> Result<Self> {
        Self::connect_with(store, crate::command::default_binary())
    }

    /// The same with this binary. A daemon of an older build hands its endpoint over.
    pub fn connect_with(store: &Store, binary: impl Into<PathBuf>) -> Result<Self> {
        let dialer = Dialer::new(
            Endpoint { store: store.clone(), protocol: protocol::VERSION },
            binary.into(),
        )?;
        Ok(Self { line: dialer.dial()?, dialer, is_subscribed: false })
    }

    /// What the daemon said of itself.
    pub fn welcome(&self) -> &Welcome {
        &self.line.welcome
    }

    /// Calls a method. A request that a leaving daemon refused goes to the next one; so does one
    /// whose answer was lost, if it is safe to repeat.
    pub fn call<M: Method>(&mut self, params: &M) -> Result<M::Reply> {
        self.insist(M::IS_REPEATABLE, |client| client.line.call(params, None))
    }

    /// The same, but gives up when `cancel` becomes readable.
    pub fn call_until<M: Method>(
        &mut self,
        params: &M,
        cancel: BorrowedFd<'_>,
    ) -> Result<M::Reply> {
        self.insist(M::IS_REPEATABLE, |client| client.line.call_until(params, cancel))
    }

    /// Starts a session exactly once, whatever happens to the daemon. What `start.caller` leaves
    /// out is taken from this process.
    pub fn start(&mut self, mut start: Start) -> Result<Started> {
        start.key = Some(start.key.map_or_else(crate::random_secret, Ok)?);
        let Caller { environment, folder, umask } = &mut start.caller;
        environment.get_or_insert_with(|| {
            std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect()
        });
        if folder.is_none() {
            // Without a folder the command would run in the user's home.
            let is_needless =
                start.spec.program.cwd.as_ref().is_some_and(|it| it.as_path().is_absolute());
            *folder = match std::env::current_dir() {
                Err(_) if is_needless => None,
                found => {
                    Some(crate::error::Context::context(found, "use the working folder")?.into())
                }
            };
        }
        *umask = umask.or_else(this_process::umask);
        self.insist(true, |client| client.line.call(&start, None))
    }

    /// Opens a stream connection to a session. It does not depend on the daemon afterwards.
    pub fn attach(&mut self, params: &Attach) -> Result<Stream> {
        self.insist(true, |client| {
            let mut line = client.dialer.dial()?;
            // Two connections that reached different daemons must not be used as a pair.
            if line.welcome.identity != client.line.welcome.identity {
                return Ok(Answer::NotServed);
            }
            Ok(line.call(params, None)?.map(|attached| Stream::new(attached.id, line.into_parts())))
        })
    }

    /// Asks for events, from this daemon and its successors. Those between two daemons are lost.
    pub fn subscribe(&mut self) -> Result<()> {
        self.is_subscribed = true;
        self.call(&Subscribe {})
    }

    /// The next event, or `None` after `timeout`.
    pub fn next_event(&mut self, timeout: Option<Duration>) -> Result<Option<Event>> {
        let deadline = timeout.map(|timeout| now() + timeout);
        self.insist(true, |client| Ok(client.line.next_event(deadline)))
    }

    /// The daemon's socket and token file.
    pub fn paths(&self) -> (PathBuf, PathBuf) {
        (self.dialer.endpoint.socket(), self.dialer.endpoint.token_file())
    }

    /// The authenticated socket, for a program that speaks the protocol by itself.
    pub fn into_socket(self) -> UnixStream {
        self.line.into_parts().0
    }

    fn insist<R>(
        &mut self,
        is_repeatable: bool,
        mut attempt: impl FnMut(&mut Self) -> Result<Answer<R>>,
    ) -> Result<R> {
        for _ in 0..MOST_ATTEMPTS {
            match attempt(self)? {
                Answer::Served(reply) => return Ok(reply),
                Answer::Lost if !is_repeatable => {
                    return Err(ErrorKind::Unknown.because(
                        "the daemon went away, and may or may not have served the request",
                    ));
                }
                Answer::Lost | Answer::NotServed => self.line = self.dialer.dial()?,
            }
            if self.is_subscribed {
                self.line.call(&Subscribe {}, None)?;
            }
        }
        Err(ErrorKind::Failed.because("one daemon after another went away"))
    }
}
