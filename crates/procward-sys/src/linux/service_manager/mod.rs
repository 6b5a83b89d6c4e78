//! The service manager, which ends all that a service or a login has started when that is over.

mod bus;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use procward_core::process::Pid;

use super::cgroup::{self, limits::Limits};
use super::machine::{now, user_id};
use super::{account, files, procfs, this_process};
use bus::{Connection, Message, Object, Value};

const SYSTEMD: &str = "org.freedesktop.systemd1";
const LOGIND: &str = "org.freedesktop.login1";
const MOVE_TIMEOUT: Duration = Duration::from_secs(5);
/// Programs that start and supervise the user's or the system's services.
const MANAGERS: [&str; 9] = [
    "systemd",
    "(sd-pam)",
    "init",
    "runsvdir",
    "s6-svscan",
    "dinit",
    "shepherd",
    "supervisord",
    "supervise-daemo",
];

/// What a process is a part of, to systemd.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A login, such as one through ssh.
    Login,
    /// A service or an app of the user's own manager, which stops after the last logout.
    OfUser(String),
    /// A service of the system, such as cron.
    OfSystem(String),
}

impl Unit {
    /// The unit of this process; `None` without systemd.
    pub fn own() -> Option<Self> {
        if !Path::new("/run/systemd/system").exists() {
            return None;
        }
        Self::of_cgroup(&procfs::cgroup(this_process::pid())?)
    }

    fn of_cgroup(path: &str) -> Option<Self> {
        let mut units =
            path.split('/').filter(|it| it.ends_with(".service") || it.ends_with(".scope"));
        let outer = units.next()?;
        if outer.starts_with("user@") {
            Some(Self::OfUser(units.next()?.into()))
        } else if outer.starts_with("session-") {
            Some(Self::Login)
        } else {
            // What is beside init itself is never stopped.
            (outer != "init.scope").then(|| Self::OfSystem(outer.into()))
        }
    }
}

/// What the system does at the user's last logout. Each is `None` where logind did not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Logout {
    /// Whether it kills what a login leaves behind, `nohup` or not.
    pub kills: Option<bool>,
    /// Whether the user's manager stays.
    pub lingers: Option<bool>,
}

impl Logout {
    /// Asks logind.
    pub fn ask() -> Self {
        let Ok(mut bus) = Connection::to_system_bus() else { return Self::default() };
        let manager = Object {
            service: LOGIND,
            path: "/org/freedesktop/login1",
            interface: "org.freedesktop.login1.Manager",
        };
        let path = format!("/org/freedesktop/login1/user/_{}", user_id());
        let user = Object { path: &path, interface: "org.freedesktop.login1.User", ..manager };
        // By default, root's processes are excepted.
        let kills = bus.flag(&manager, "KillUserProcesses").map(|kills| kills && user_id() != 0);
        Self { kills, lingers: bus.flag(&user, "Linger") }
    }
}

/// Whether this user gets scopes from the system's manager, which no logout stops.
pub fn has_system_scopes() -> bool {
    user_id() == 0
}

/// Whether a system service is set to leave its other processes alone when it stops, as cron is.
pub fn spares_leftovers(service: &str) -> bool {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    let name: String = service.bytes().map(escape).collect();
    let path = format!("/org/freedesktop/systemd1/unit/{name}");
    let unit =
        Object { service: SYSTEMD, path: &path, interface: "org.freedesktop.systemd1.Service" };
    let mode = Connection::to_system_bus().ok().and_then(|mut bus| bus.text(&unit, "KillMode"));
    matches!(mode.as_deref(), Some("process" | "none"))
}

/// The limits of our cgroup.
pub fn own_limits() -> Limits {
    let folder = cgroup::own_folders().ok().and_then(|mut folders| folders.next());
    folder.map(|folder| Limits::on(&folder)).unwrap_or_default()
}

/// Moves this process or a child to a new scope, which gets the limits that we have now.
pub fn move_to_scope(process: Pid, name: &str) -> io::Result<()> {
    let (unit, pids, limits) = (format!("{name}.scope"), [process.get() as u32], own_limits());
    let mut properties = vec![
        ("PIDs", Value::Pids(&pids)),
        ("Delegate", Value::Bool(true)),
        ("CollectMode", Value::Text("inactive-or-failed")),
    ];
    for (name, limit) in [
        ("MemoryMax", limits.memory),
        ("MemoryHigh", limits.memory_high),
        ("MemorySwapMax", limits.swap),
        ("CPUQuotaPerSecUSec", limits.processor),
        ("TasksMax", limits.tasks),
    ] {
        properties.extend(limit.map(|limit| (name, Value::Number(limit))));
    }
    let mut body = Message::default();
    body.text(&unit);
    body.text("fail");
    body.properties(&properties);
    // No further units.
    body.properties(&[]);
    let manager = Object {
        service: SYSTEMD,
        path: "/org/freedesktop/systemd1",
        interface: "org.freedesktop.systemd1.Manager",
    };
    let mut connection = Connection::to_manager(&manager_socket())?;
    connection.call(&manager, "StartTransientUnit", "ssa(sv)a(sa(sv))", &body)?;
    // The reply comes before the move, and a child started in between would stay behind.
    let deadline = now() + MOVE_TIMEOUT;
    while !procfs::cgroup(process).is_some_and(|group| group.ends_with(&unit)) {
        if now() >= deadline {
            return Err(io::Error::other("systemd did not move the process"));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

fn manager_socket() -> PathBuf {
    let named = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = match named {
        _ if has_system_scopes() => "/run".into(),
        Some(folder) if files::is_own_folder(&folder.join("systemd")) => folder,
        _ => account::login_folder(),
    };
    folder.join("systemd/private")
}

/// Whether a process is a service manager or a part of one. A wrong match only protects it.
pub fn is_manager(pid: Pid) -> bool {
    let is_named = procfs::status(pid).is_some_and(|it| MANAGERS.contains(&it.command.as_str()));
    let is_beside_user_manager =
        || procfs::cgroup(pid).is_some_and(|group| group.ends_with(".service/init.scope"));
    is_named || is_beside_user_manager()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_unit_decides() {
        let user = "/user.slice/user-7.slice";
        for (path, unit) in [
            (format!("{user}/session-3.scope"), Some(Unit::Login)),
            (
                format!("{user}/user@7.service/app.slice/ide.service/x.scope"),
                Some(Unit::OfUser("ide.service".into())),
            ),
            ("/system.slice/cron.service".into(), Some(Unit::OfSystem("cron.service".into()))),
            ("/init.scope".into(), None),
            ("/".into(), None),
        ] {
            assert_eq!(Unit::of_cgroup(&path), unit, "{path}");
        }
    }
}
