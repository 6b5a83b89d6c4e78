//! A helper that puts itself behind a socket, and shouts its owner's lines back.
//!
//! `PROCWARD_BIN=target/release/procward cargo run -p procward --example gated_helper &`, and then
//! `(cat shout.token; echo; echo hello) | socat - UNIX-CONNECT:shout.sock`

use procward::helper::{HelperOptions, gate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    gate(&HelperOptions::new("shout.sock", "shout.token"))?;
    for line in std::io::stdin().lines() {
        println!("{}", line?.to_uppercase());
    }
    Ok(())
}
