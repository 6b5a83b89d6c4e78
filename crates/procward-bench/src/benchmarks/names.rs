//! Whether finding a session by its name costs more among many.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::programs::{json, procward, time};
use crate::samples::interleave;
use crate::table::Table;
use crate::usage;

const LIVE: usize = 300;
const FINISHED: usize = 1300;
const ROUNDS: usize = 300;
/// Until a new runtime folder is this old, its index is not trusted.
const INDEX_AGE: Duration = Duration::from_secs(2);

pub fn measure() -> Result<Table> {
    for serial in 0..FINISHED {
        time(&mut crowded(&format!("start --name finished{serial} -- true")))?;
    }
    for serial in 1..LIVE {
        time(&mut crowded(&format!("start --name live{serial} -- sleep 3600")))?;
    }
    let stores: [fn(&str) -> Command; 2] = [crowded, lone];
    for store in stores {
        time(&mut store("start --name wanted -- sleep 3600"))?;
        time(&mut store("start --name over -- true"))?;
    }
    std::thread::sleep(INDEX_AGE);
    usage::settle();
    let listed = json(&mut procward("ls --json"))?.as_array().map_or(0, Vec::len);
    ensure!(listed >= LIVE + 1000, "only {listed} sessions are kept");

    let mut table = Table::new("Among many", "Alone");
    for (what, words) in [("a live session", "screen wanted"), ("a finished one", "screen over")] {
        let [among, alone] = interleave(ROUNDS, |store| Ok([time(&mut stores[store](words))?]))?;
        table
            .row(format!("`screen` of {what}, median"), among.median())
            .beside(alone.median())
            .ratio_at_most(1.2);
    }
    Ok(table)
}

fn crowded(words: &str) -> Command {
    let mut command = procward(words);
    command.stdout(Stdio::null());
    command
}

/// The same in folders of its own.
fn lone(words: &str) -> Command {
    let (mut command, folder) = (crowded(words), std::env::temp_dir());
    command
        .env("PROCWARD_DIR", folder.join("lone-run"))
        .env("XDG_STATE_HOME", folder.join("lone-state"));
    command
}
