//! One run, from its guards' point of view: starting it, holding it and ending it.

mod conclude;
mod custody;
mod front;
mod keeper;
mod prepare;
mod publications;
mod recover;
mod watcher;

pub use conclude::remove_stale_leases;
pub use custody::Custody;
pub use front::{Enrolment, Front, Manner, Setting};
pub use prepare::{ancestors_from, check_tags, identify, this_process};
pub use publications::Publications;
pub use recover::{RequestedStop, longest_teardown, recover, state_of};
pub use watcher::adopt;
