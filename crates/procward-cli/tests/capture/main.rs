//! `procward capture`, against real processes.

mod ending;
mod input;
mod output;
mod script;

use std::process::Command;

use procward_testkit::World;

/// `procward capture` with these options on a shell script.
fn capture(world: &World, options: &str, script: &str) -> Command {
    let mut command = world.procward(&format!("capture {options} -- sh -c"));
    command.arg(script);
    command
}
