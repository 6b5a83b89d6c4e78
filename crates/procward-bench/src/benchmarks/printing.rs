//! How long a program takes to print a large coloured log, with and without a client.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::coloured_log;
use crate::multiplexers::{self, ALL, Multiplexer, PEERS};
use crate::samples::{Samples, interleave};
use crate::table::{Figure, Table};
use crate::tenant::{Order, Tenant};
use crate::window::Window;

const LOG_BYTES: usize = 20_000_000;
const ROUNDS: usize = 3;

pub fn measure() -> Result<Table> {
    multiplexers::configure()?;
    let log = coloured_log::write(LOG_BYTES)?;
    let mut table = Table::new("procward", "Peer");

    let mut tenants = ALL.iter().map(|it| it.host("detached")).collect::<Result<Vec<_>>>()?;
    let detached = interleave::<4, _>(ROUNDS, |contender| {
        let (time, has_size) = print(&log, String::new(), &mut tenants[contender], None)?;
        ensure!(has_size || ALL[contender] == Multiplexer::Dtach, "the terminal has another size");
        Ok([time])
    })?;
    compare(&mut table, "Detached", &detached, 1.5);

    let mut clients = multiplexers::attached_to_each("attached")?;
    let (mut turn, mut skips) = (0, 0);
    let attached = interleave::<5, _>(ROUNDS, |contender| {
        let (tenant, window) = &mut clients[contender];
        turn += 1;
        let (time, has_size) = print(&log, format!("END{turn}OF"), tenant, Some(window))?;
        ensure!(has_size, "the terminal has another size");
        if contender == 0 {
            skips += u64::from(!has_all_of(&log, &window.shown)?);
        }
        Ok([time])
    })?;
    compare(&mut table, "Attached", &attached, 2.0);
    table
        .row("Rounds in which our client was resynchronised or lost a byte", Figure::Count(skips))
        .at_most(Figure::Count(0));
    Ok(table)
}

/// Until the program's last write has returned, and a window has got the marker after it.
fn print(
    log: &Path,
    marker: String,
    tenant: &mut Tenant,
    window: Option<&mut Window>,
) -> Result<(Duration, bool)> {
    let began = Instant::now();
    tenant.order(&Order::Print { file: log.into(), marker: format!("{marker}\n") })?;
    window.map(|window| window.expect(&marker)).transpose()?;
    let has_size = tenant.await_done()?;
    Ok((began.elapsed(), has_size))
}

fn has_all_of(log: &Path, shown: &[u8]) -> Result<bool> {
    let printed = std::fs::read_to_string(log)?.replace('\n', "\r\n");
    Ok(memchr::memmem::find(shown, printed.as_bytes()).is_some())
}

fn compare(table: &mut Table, case: &str, times: &[Samples], speed_over_tmux: f64) {
    let ours = times[0].median();
    for (peer, theirs) in PEERS.into_iter().zip(&times[1..]) {
        let row = table.row(format!("{case}, beside {peer}"), ours).beside(theirs.median());
        if peer == "tmux" {
            let is_met = ours.mul_f64(speed_over_tmux) <= theirs.median();
            row.demand(format!("ratio ≤ 1/{speed_over_tmux}"), is_met);
        }
    }
}
