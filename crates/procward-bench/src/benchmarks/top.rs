//! The processor time of one refresh of `top`, beside that of one `ps`.

use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::multiplexers::Multiplexer;
use crate::programs::{peer, procward, time};
use crate::samples::{Samples, interleave};
use crate::table::Table;
use crate::usage;
use crate::window::Window;

const SESSIONS: usize = 200;
const ROUNDS: usize = 3;
/// Enough to include what is sampled less often, and to even out the kernel's ticks.
const REFRESHES: u32 = 20;
const INTERVAL: &str = "200ms";

pub fn measure() -> Result<Table> {
    let shell = peer("sh", "")?;
    for number in 0..SESSIONS {
        time(&mut Multiplexer::Procward.starter(&format!("shell-{number}"), &shell)?)?;
    }
    usage::settle();
    let services = Multiplexer::Procward.processes()?;
    let mut ps = peer("ps", "-eo pid,ppid,pcpu,rss,args")?;
    let mut of_services = Vec::new();
    let [ours, theirs] = interleave(ROUNDS, |contender| {
        let before = (usage::cpu_of_reaped()?, usage::activity(&services)?.1);
        match contender {
            0 => refresh()?,
            _ => (0..REFRESHES).try_for_each(|_| time(ps.stdout(Stdio::null())).map(drop))?,
        }
        let own = (usage::cpu_of_reaped()? - before.0) / REFRESHES;
        let caused = (usage::activity(&services)?.1 - before.1) / REFRESHES;
        of_services.extend((contender == 0).then_some(caused));
        Ok([own + caused])
    })?;
    let mut table = Table::new("procward", "ps");
    table
        .row(format!("One refresh of {SESSIONS} sessions, median"), ours.median())
        .beside(theirs.median())
        .demand("ratio < 1", ours.median() < theirs.median());
    table.row("Of that, in hosts and the daemon", Samples::from_iter(of_services).median());
    Ok(table)
}

fn refresh() -> Result<()> {
    let top = procward(&format!("top --interval {INTERVAL} --iterations {REFRESHES}"));
    let mut window = Window::open(&top)?;
    window.finish()?;
    ensure!(String::from_utf8_lossy(&window.shown).contains("shell-"), "top showed no session");
    Ok(())
}
