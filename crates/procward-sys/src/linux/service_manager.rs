//! systemd, which ends everything in a unit's cgroup when the unit stops.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::{procfs, this_process};

const PATIENCE: Duration = Duration::from_secs(1);

/// Whether a systemd user manager is running for us.
pub fn has_user_manager() -> bool {
    env::var_os("XDG_RUNTIME_DIR")
        .is_some_and(|folder| PathBuf::from(folder).join("systemd/private").exists())
}

/// Moves this process out of the caller's unit into a scope of its own, which its children share.
/// Where that cannot be done, it stays.
pub fn enter_own_scope(name: &str) {
    if !has_user_manager() {
        return;
    }
    let (unit, me) = (format!("{name}.scope"), this_process::pid());
    let asked = Command::new("busctl")
        .args([
            "--user",
            "--timeout=1",
            "call",
            "org.freedesktop.systemd1",
            "/org/freedesktop/systemd1",
        ])
        .args([
            "org.freedesktop.systemd1.Manager",
            "StartTransientUnit",
            "ssa(sv)a(sa(sv))",
            &unit,
            "fail",
            "3",
        ])
        .args(["PIDs", "au", "1", &me.to_string()])
        .args(["Delegate", "b", "true"])
        .args(["CollectMode", "s", "inactive-or-failed", "0"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    // The reply comes before the move, and a child started in between would stay behind.
    let (began, is_moving) = (Instant::now(), asked.is_ok_and(|status| status.success()));
    while is_moving
        && began.elapsed() < PATIENCE
        && procfs::cgroup(me).is_some_and(|group| !group.ends_with(&unit))
    {
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Whether the user manager stays after the last logout.
pub fn lingers() -> bool {
    env::var_os("USER").is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user).exists())
}

/// Whether the system was booted with systemd, whose logind may end a login's processes.
pub fn is_booted() -> bool {
    fs::exists("/run/systemd/system").unwrap_or(false)
}
