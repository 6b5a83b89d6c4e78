//! The limits that a cgroup puts on its processes.

use std::path::Path;

use crate::linux::procfs::{self, parse};

/// Each is `None` where there is no such limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The bytes of memory beyond which processes are killed.
    pub memory: Option<u64>,
    /// The bytes of memory beyond which they are slowed down.
    pub memory_high: Option<u64>,
    /// The bytes of swap.
    pub swap: Option<u64>,
    /// The microseconds of processor time in each second.
    pub processor: Option<u64>,
    /// The number of threads.
    pub tasks: Option<u64>,
}

impl Limits {
    /// The limits on memory and processor time that this very cgroup sets.
    pub fn in_folder(folder: &Path) -> Self {
        let processor = match numbers(folder, "cpu.max")[..] {
            [Some(quota), Some(period)] => quota.saturating_mul(1_000_000).checked_div(period),
            _ => None,
        };
        Self {
            memory: first_number(folder, "memory.max"),
            memory_high: first_number(folder, "memory.high"),
            processor,
            ..Self::default()
        }
    }

    /// The tightest limits of this cgroup and of all above it.
    pub fn on(folder: &Path) -> Self {
        let tighter = |one: Option<u64>, other: Option<u64>| one.into_iter().chain(other).min();
        let mut all = Self::default();
        for group in folder.ancestors().take_while(|group| super::is_cgroup(group)) {
            let own = Self::in_folder(group);
            all.memory = tighter(all.memory, own.memory);
            all.memory_high = tighter(all.memory_high, own.memory_high);
            all.processor = tighter(all.processor, own.processor);
            all.swap = tighter(all.swap, first_number(group, "memory.swap.max"));
            all.tasks = tighter(all.tasks, first_number(group, "pids.max"));
        }
        all
    }

    /// Whether there is a limit on memory or processor time.
    pub fn bind_memory_or_processor(&self) -> bool {
        self.memory.is_some() || self.memory_high.is_some() || self.processor.is_some()
    }
}

/// The words of a control file, with `None` for `max`.
fn numbers(folder: &Path, file: &str) -> Vec<Option<u64>> {
    let content = procfs::read(folder.join(file)).unwrap_or_default();
    parse::words(&content).map(parse::number).collect()
}

fn first_number(folder: &Path, file: &str) -> Option<u64> {
    *numbers(folder, file).first()?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn max_is_no_limit_and_a_quota_is_scaled_to_a_second() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        write("memory.max", "max\n");
        write("cpu.max", "max 100000\n");
        assert!(!Limits::in_folder(folder.path()).bind_memory_or_processor());
        write("cpu.max", "50000 100000\n");
        assert_eq!(Limits::in_folder(folder.path()).processor, Some(500_000));
        write("memory.max", "268435456\n");
        assert_eq!(Limits::in_folder(folder.path()).memory, Some(256 << 20));
    }
}
