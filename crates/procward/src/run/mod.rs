//! One run, from its guards' point of view: starting it, holding it and ending it.

mod conclude;
mod custody;
mod front;
mod keeper;
mod prepare;
mod publications;
mod recover;
mod scratch;
mod stop;
mod upkeep;
mod watcher;
mod writer;

pub use conclude::remove_stale_leases;
pub use custody::Custody;
pub use front::{Enrolment, Front, FrontConfig, FrontKind};
pub use prepare::{ancestors_from, check_tags, rehearse, this_process};
pub use publications::Publications;
pub use recover::{
    IfUnrecorded, is_provably_over, longest_teardown, recover, recover_all, recover_within,
};
pub use scratch::{await_spared_and_remove_scratch, remove_unused_scratch};
pub use stop::{stop, stop_all};
pub use watcher::{adopt, check_adoptable};
