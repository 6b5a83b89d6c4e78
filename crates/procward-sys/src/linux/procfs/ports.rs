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
        sockets_of(pid).filter_map(|socket| self.port(socket)).collect()
    }

    /// The port on which one of [`sockets_of`] listens.
    pub fn port(&self, socket: u64) -> Option<u16> {
        self.0.get(&socket).copied()
    }
}

/// The inodes of the sockets that `pid` holds.
pub fn sockets_of(pid: Pid) -> impl Iterator<Item = u64> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| {
        let target = fs::read_link(descriptor.path()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}
