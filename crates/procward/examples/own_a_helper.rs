//! Starts a helper, claims it, asks it something and closes it.
//!
//! `PROCWARD_BIN=target/release/procward cargo run -p procward --example own_a_helper`

use std::io::{BufRead, BufReader, Write};

use procward::Command;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let script = "while read -r sum; do echo $(($sum)); done; echo goodbye";
    let mut helper = Command::new("sh").args(["-c", script]).spawn_helper()?;
    writeln!(helper, "6 * 7")?;
    let mut answer = String::new();
    BufReader::new(&mut helper).read_line(&mut answer)?;
    print!("6 * 7 = {answer}");

    let (last_words, report) = helper.close()?;
    print!("{}", String::from_utf8_lossy(&last_words));
    println!("it ended with {}, {:?}", report.exit, report.cleanup.verdict);
    Ok(())
}
