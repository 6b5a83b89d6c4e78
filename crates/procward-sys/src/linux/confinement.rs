//! What binds a process and is handed down to its children: limits, priority and sandbox.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use procward_core::process::Pid;
use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit};

use super::procfs::{self, parse};
use super::{files, raw_pid};

const RESOURCES: [Resource; 16] = {
    use Resource::*;
    [
        As, Core, Cpu, Data, Fsize, Locks, Memlock, Msgqueue, Nice, Nofile, Nproc, Rss, Rtprio,
        Rttime, Sigpending, Stack,
    ]
};

/// The resource limits and the priority of a process.
#[derive(Clone, Debug)]
pub struct Limits {
    resources: Vec<(Resource, Rlimit)>,
    niceness: Option<i32>,
}

impl Limits {
    /// Those of a process of ours, as far as they can be read.
    pub fn of(pid: Pid) -> Self {
        let read = |resource| Some((resource, limit_of(pid, resource)?));
        Self {
            resources: RESOURCES.into_iter().filter_map(read).collect(),
            niceness: rustix::process::getpriority_process(Some(raw_pid(pid))).ok(),
        }
    }

    /// Gives them to the child of `command`, as far as our own allow.
    pub fn impose(self, command: &mut Command) {
        let apply = move || {
            for (resource, wanted) in &self.resources {
                let most = rustix::process::getrlimit(*resource).maximum;
                let within = |limit: Option<u64>| limit.into_iter().chain(most).min();
                let limit =
                    Rlimit { current: within(wanted.current), maximum: within(wanted.maximum) };
                rustix::process::setrlimit(*resource, limit)?;
            }
            if let Some(niceness) = self.niceness {
                // Only a higher priority than ours is refused.
                let _ = rustix::process::setpriority_process(None, niceness);
            }
            Ok(())
        };
        // SAFETY: the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(apply) };
    }
}

fn limit_of(pid: Pid, resource: Resource) -> Option<Rlimit> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: without a new limit, the kernel only writes the present one into `limit`.
    let result =
        unsafe { libc::prlimit64(pid.get(), resource as _, std::ptr::null(), &raw mut limit) };
    let finite = |value: u64| (value != libc::RLIM64_INFINITY).then_some(value);
    (result == 0)
        .then(|| Rlimit { current: finite(limit.rlim_cur), maximum: finite(limit.rlim_max) })
}

/// Gives the child of `command` this mask for new files. Its owner keeps all rights, so that
/// procward's own files stay usable.
pub fn impose_umask(command: &mut Command, mask: u32) {
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            rustix::process::umask(Mode::from_bits_truncate(mask & 0o077));
            Ok(())
        })
    };
}

/// What a child of ours would escape that confines `other`, if anything. A process that cannot be
/// read may be confined in any way.
pub fn escape_from(other: Option<Pid>) -> Option<&'static str> {
    let Some(other) = other else { return Some("PID namespace") };
    let shared = [
        ("ns/mnt", "mounts"),
        ("root", "root folder"),
        ("ns/net", "network"),
        ("ns/pid", "PID namespace"),
        ("ns/user", "user namespace"),
        ("ns/ipc", "IPC namespace"),
        ("ns/uts", "host name"),
        ("ns/cgroup", "cgroup namespace"),
    ];
    for (link, what) in shared {
        let (theirs, ours) = (format!("/proc/{other}/{link}"), format!("/proc/self/{link}"));
        if Path::new(&ours).exists() && !files::are_same(theirs.as_ref(), ours.as_ref()) {
            return Some(what);
        }
    }
    let read = |path: String| procfs::read(path).unwrap_or_default();
    let (theirs, ours) = (read(format!("/proc/{other}/status")), read("/proc/self/status".into()));
    for label in ["NoNewPrivs:", "Seccomp:", "Seccomp_filters:"] {
        if parse::labelled_number(&theirs, label) > parse::labelled_number(&ours, label) {
            return Some("sandbox");
        }
    }
    for label in ["CapPrm:", "CapBnd:"] {
        if capabilities(&ours, label) & !capabilities(&theirs, label) != 0 {
            return Some("capabilities");
        }
    }
    if !parse::labelled_words(&theirs, "Gid:").eq(parse::labelled_words(&ours, "Gid:")) {
        return Some("groups");
    }
    let their_groups: Vec<_> = parse::labelled_words(&theirs, "Groups:").collect();
    let has_more = parse::labelled_words(&ours, "Groups:").any(|it| !their_groups.contains(&it));
    has_more.then_some("groups")
}

fn capabilities(status: &[u8], label: &str) -> u64 {
    let word = parse::labelled_words(status, label).next().unwrap_or_default();
    u64::from_str_radix(&String::from_utf8_lossy(word), 16).unwrap_or(0)
}

/// The seconds of processor time after which the kernel kills this process or any of its children.
pub fn processor_time_limit() -> Option<u64> {
    rustix::process::getrlimit(Resource::Cpu).maximum
}
