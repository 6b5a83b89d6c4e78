//! The operations on existing runs. Each exists once, here; the command line, the daemon and
//! MCP only carry it. Those on sessions are reached through [`crate::client`].
//!
//! None of them forks, reaps or installs a signal handler, so any thread of any program may call
//! them.

pub(crate) mod claims;
mod doctor;
pub(crate) mod list;
mod names;
mod prune;
mod select;
mod signal;
mod spawn;
mod start;
mod stop;
mod strays;
pub(crate) mod terminal;
pub(crate) mod tree;
pub(crate) mod usage;
mod wait;
mod who;

pub use doctor::{Finding, Level, doctor};
pub use list::{Judging, Query, list};
pub(crate) use names::reserve_name;
pub use prune::{Kept, Prune, Pruned, prune};
pub use select::{Selection, Target, resolve};
pub use signal::signal;
pub(crate) use spawn::{adopt, capture};
pub(crate) use start::start;
pub use stop::{Stopped, forget, stop, sweep};
pub use strays::strays;
pub(crate) use strays::strays_for;
pub(crate) use terminal::{attach, logs, resize, screen, send};
pub use tree::tree;
pub use wait::Until;
pub(crate) use wait::{await_report, wait};
pub use who::{Subject, who};

/// What the daemon lends to an operation.
pub(crate) struct Context<'a> {
    pub store: &'a crate::Store,
    /// The procward to start hosts and fronts from.
    pub binary: &'a std::path::Path,
    /// The process that is asking.
    pub client: Option<crate::Pid>,
    pub patience: crate::session::Patience<'a>,
    /// The hosts that were started, for the daemon to reap.
    pub children: &'a std::sync::Mutex<Vec<std::process::Child>>,
    /// The limit that the daemon had before it raised its own.
    pub descriptor_limit: Option<u64>,
}
