//! Which TCP ports a process listens on.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use procward_core::process::Pid;

use super::{parse, read};

/// The listening sockets of our network namespace at one moment.
pub struct Listeners(HashMap<u64, u16>);

impl Listeners {
    /// Reads the kernel's tables.
    pub fn now() -> Self {
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| read(path).unwrap_or_default());
        let sockets = tables.iter().flat_map(|table| parse::listeners(table));
        Self(sockets.map(|(port, inode)| (inode, port)).collect())
    }

    /// Whether anything listens on `port`.
    pub fn has(&self, port: u16) -> bool {
        self.0.values().any(|listening| *listening == port)
    }

    /// The ports whose sockets `pid` holds; none if its descriptors are hidden.
    pub fn ports_of(&self, pid: Pid) -> BTreeSet<u16> {
        if self.0.is_empty() {
            return BTreeSet::new();
        }
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let port = |descriptor: fs::DirEntry| {
            let target = fs::read_link(descriptor.path()).ok()?;
            let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?;
            self.0.get(&inode.parse().ok()?).copied()
        };
        descriptors.filter_map(port).collect()
    }
}
