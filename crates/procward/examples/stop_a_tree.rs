//! Starts a shell that leaves a detached process behind, and ends both.
//!
//! `PROCWARD_BIN=target/release/procward cargo run -p procward --example stop_a_tree`

use procward::{Command, Leftovers};

fn main() -> procward::Result<()> {
    let mut run =
        Command::new("sh").args(["-c", "setsid sleep 600 &"]).leftovers(Leftovers::Wait).spawn()?;
    println!("the root of run {} ended with {}", run.id().clone(), run.wait_root()?);

    let cleanup = run.stop()?.cleanup;
    for member in &cleanup.stopped {
        println!("stopped {} ({}) with {}", member.command, member.pid, member.signal);
    }
    println!("{:?}, by {:?} proof", cleanup.verdict, cleanup.proof);
    Ok(())
}
