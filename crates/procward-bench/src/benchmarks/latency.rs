//! What a person waits for: the echo of a key, and a new session.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::multiplexers::{self, ALL, PEERS};
use crate::programs::time;
use crate::samples::{Samples, interleave};
use crate::table::Table;
use crate::tenant::{Door, Order};
use crate::usage::{await_population, population};

const ECHO_ROUNDS: usize = 20;
/// None of them occurs in an escape sequence.
const KEYS: [&str; 2] = ["*", "_"];
const KEYS_A_TURN: usize = 50;
/// Lets everybody fall asleep, as between a typist's keys.
const PAUSE: Duration = Duration::from_millis(2);
const START_ROUNDS: usize = 100;

pub fn measure() -> Result<Table> {
    multiplexers::configure()?;
    // These also keep the daemon and tmux's server running for the starts.
    let mut clients = multiplexers::attached_to_each("echo")?;
    for (tenant, _) in &mut clients {
        tenant.order(&Order::Echo)?;
        tenant.await_done()?;
    }
    let echoes = interleave::<5, _>(ECHO_ROUNDS, |contender| {
        let (_, window) = &mut clients[contender];
        let press = |key| {
            thread::sleep(PAUSE);
            let began = Instant::now();
            window.type_in(key)?;
            window.expect(key).map(|()| began.elapsed())
        };
        KEYS.into_iter().cycle().take(KEYS_A_TURN).map(press).collect::<Result<Vec<_>>>()
    })?;

    let mut table = Table::new("procward", "Peer");
    compare(&mut table, "Key to echo", &echoes);
    compare(&mut table, "Start", &starts()?);
    Ok(table)
}

/// Until the command has returned and the session's program runs, since some return before that.
fn starts() -> Result<[Samples; 4]> {
    let (door, residents) = (Door::open()?, population()?);
    let mut serial = 0;
    interleave(START_ROUNDS, |contender| {
        serial += 1;
        let mut starter = ALL[contender].starter(&format!("new{serial}"), &door.command)?;
        let began = Instant::now();
        time(&mut starter)?;
        let tenant = door.admit()?;
        let elapsed = began.elapsed();
        drop(tenant);
        await_population(residents);
        thread::sleep(PAUSE);
        Ok([elapsed])
    })
}

fn compare(table: &mut Table, case: &str, times: &[Samples]) {
    let ours = &times[0];
    for (peer, theirs) in PEERS.into_iter().zip(&times[1..]) {
        let row = table.row(format!("{case}, median, beside {peer}"), ours.median());
        row.beside(theirs.median());
        if peer == "tmux" {
            row.ratio_at_most(1.0);
            table
                .row("The same, 95th percentile", ours.percentile(95))
                .beside(theirs.percentile(95));
        }
    }
}
