//! A program that was written against the released crate. `scripts/check-upgrade` builds it against
//! that and against the checkout's, and runs it in a sandbox with `PROCWARD_BIN` set.

mod api;
mod runs;
mod sessions;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn main() -> Outcome {
    runs::stop_a_tree()?;
    runs::find_and_stop_by_name()?;
    runs::capture()?;
    runs::own_a_helper()?;
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(runs::wait())?;
    sessions::drive_a_shell()?;
    sessions::follow_to_the_end()
}
