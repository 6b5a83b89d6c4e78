"""One user has one set of sessions, whatever the environment."""

from upgrade.binary import same

from . import system
from .callers import Caller, cron, login, other_tmpdir, stripped, su
from .guest import Guest
from .sessions import COMMAND, ask, expect_cut_off, states

CALLERS: list[Caller] = [cron, su, login, stripped, other_tmpdir]


def expect_seen_by_all(guest: Guest, names: list[str]) -> None:
    expected = {name: "running" for name in names}
    for caller in CALLERS:
        same((caller.__name__, states(guest, caller)), (caller.__name__, expected))


def one_set(guest: Guest) -> None:
    for caller in CALLERS:
        caller(guest, f"procward start --name {caller.__name__} -- {COMMAND}")
    expect_seen_by_all(guest, [caller.__name__ for caller in CALLERS])


def released_folders(guest: Guest) -> None:
    # The release's sessions do not outlive logout, and it has a folder for each of these callers.
    with guest.open_login():
        for caller in (login, cron):
            caller(guest, f"released start --name {caller.__name__} -- {COMMAND}")
        guest.root("[ -d /run/user/1000/procward/runs ]; [ -d /tmp/procward-1000/runs ]")
        login(guest, f"procward start --name new -- {COMMAND}")
        expect_seen_by_all(guest, ["login", "cron", "new"])
        reports = ask(guest, "stop login cron", stripped)
        same([report["cleanup"]["verdict"] for report in reports], ["clean", "clean"])


def released_folder_removed(guest: Guest) -> None:
    """The release was first, so the shared folder is the one that logout removes."""
    with guest.open_login():
        login(guest, f"released start --name old -- {COMMAND}")
        cron(guest, f"procward start --name new -- {COMMAND}")
    system.await_logout(guest)
    guest.root("[ ! -e /run/user/1000/systemd ]")
    for caller in CALLERS:
        same((caller.__name__, states(guest, caller).get("new")), (caller.__name__, "running"))


def hard_reset(guest: Guest) -> None:
    login(guest, f"procward start --name web -- {COMMAND}; procward wait web --text begun")
    # The kernel would write these pages by itself within half a minute.
    guest.root("sync")
    guest.press_reset()
    expect_cut_off(guest, "web", "reboot")
