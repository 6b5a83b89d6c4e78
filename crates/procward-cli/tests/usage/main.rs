//! What a person reads and types: help, messages, the table of `ls`, and completions.

mod completions;
mod help;
mod ls;
mod messages;

use procward_testkit::{Launch, World};

/// Starts a session under this name, and returns its id.
fn start(world: &World, name: &str, command: &[&str]) -> String {
    let mut start = world.procward("start --grace 10ms --name");
    start.args([name, "--"]).args(command).run().assert_code(0).stdout.trim().into()
}
