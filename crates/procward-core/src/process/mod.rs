//! Processes: how they are named, read without races, and signalled.

mod identity;
mod member;
mod pinned;
mod signal;
mod spare;
mod table;

pub use identity::{Identity, InvalidPid, Pid, Presence};
pub use member::{Member, Warrant};
pub use pinned::{Pinned, Sighting};
pub use signal::{Signal, UnknownSignal};
pub use spare::Spare;
pub use table::{Miss, ProcessState, ProcessTable, Status};
