//! One module for each benchmark. `docs/performance.md` gives their methods.

mod footprint;
pub mod helper;
mod overhead;
mod teardown;
mod tree;

use anyhow::Result;

use crate::table::Table;

pub struct Benchmark {
    pub name: &'static str,
    pub measure: fn() -> Result<Table>,
}

pub const ALL: &[Benchmark] = &[
    Benchmark { name: "overhead", measure: overhead::measure },
    Benchmark { name: "footprint", measure: footprint::measure },
    Benchmark { name: "teardown", measure: teardown::measure },
    Benchmark { name: "tree", measure: tree::measure },
    Benchmark { name: "helper", measure: helper::measure },
];
