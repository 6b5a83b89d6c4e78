//! The operations on existing runs. Each exists once, here; the command line only carries it.
//!
//! None of them forks, reaps or installs a signal handler, so any thread of any program may call
//! them.

mod doctor;
mod list;
mod names;
mod select;
mod signal;
mod stop;
mod tree;
mod who;

pub use doctor::{Finding, Level, doctor};
pub use list::list;
pub(crate) use names::reserve_name;
pub use select::{Selection, Target};
pub use signal::signal;
pub use stop::{Stopped, forget, stop, sweep};
pub use tree::tree;
pub use who::{Subject, who};
