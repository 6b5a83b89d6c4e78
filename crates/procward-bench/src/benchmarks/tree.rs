//! Whether `tree` costs in proportion to the run, and not to the machine.

use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::actors::Actor;
use crate::programs::{Background, bubblewrap, json, procward, time, wrapping};
use crate::samples::interleave;
use crate::table::Table;
use crate::usage::{self, population};

const UNRELATED: usize = 5_000;
const ROUNDS: usize = 8;
const CALLS_A_TURN: usize = 50;

pub fn measure() -> Result<Table> {
    let root = Actor::Parent(1).command()?;
    let mut run = Background::start(&mut wrapping(procward("run --name pair --"), &root))?;
    run.report::<usize>()?;
    let alone = population()?;
    let [crowded, quiet] = interleave(ROUNDS, |contender| {
        let count = [UNRELATED, 0][contender];
        // Bubblewrap is here only to take the crowd away again.
        let mut crowd =
            Background::start(&mut wrapping(bubblewrap()?, &Actor::Parent(count).command()?))?;
        crowd.report::<usize>()?;
        usage::settle();
        ensure!(population()? > alone + count, "the crowd is missing");
        let tree = json(&mut procward("tree pair --json"))?;
        ensure!(
            tree["members"].as_array().is_some_and(|rows| rows.len() == 2),
            "wrong tree: {tree}"
        );
        let call = |_| time(procward("tree pair").stdout(Stdio::null()));
        let times = (0..CALLS_A_TURN).map(call).collect::<Result<Vec<_>>>();
        drop(crowd);
        procward_testkit::wait_until("the crowd to go", || population().is_ok_and(|n| n == alone));
        times
    })?;
    let mut table = Table::new("5,000 unrelated processes", "None");
    table
        .row("`tree` of two processes, median", crowded.median())
        .beside(quiet.median())
        .ratio_at_most(2.0);
    Ok(table)
}
