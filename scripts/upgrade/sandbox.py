"""Runs one check in PID and mount namespaces of its own, with empty /tmp and /run."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from .binary import KIT, Binary

UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
TIME_LIMIT_SECONDS = 60


@dataclass
class Check:
    name: str
    body: Callable[[Binary, Binary], None]
    first: Binary
    second: Binary
    # The variable that decides the runtime folder.
    variable: str


def run(command: list[str], kit: Path) -> bool:
    """Starts the command that calls `be_init`, and says whether its check passed."""
    command = UNSHARE + ["--map-root-user"] * (os.geteuid() > 0) + command
    with own_cgroup() as join:
        result = subprocess.run(command, cwd=kit, stdin=subprocess.DEVNULL, preexec_fn=join)
    return result.returncode == 0


@contextmanager
def own_cgroup() -> Iterator[Callable[[], object] | None]:
    """Sessions that end with the namespace leave their leases, so those go in a group of ours."""
    findmnt = ["findmnt", "--noheadings", "--first-only", "--types=cgroup2", "--output=TARGET"]
    mount = subprocess.run(findmnt, capture_output=True, text=True).stdout.strip()
    parent = Path(mount + Path("/proc/self/cgroup").read_text().partition("0::")[2].strip())
    if not (mount and os.access(parent, os.W_OK) and os.access(parent / "cgroup.procs", os.W_OK)):
        yield None
        return
    group = parent / f"check-upgrade-{os.urandom(4).hex()}"
    group.mkdir()
    try:
        yield lambda: (group / "cgroup.procs").write_text("0")
    finally:
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def be_init(check: Check) -> NoReturn:
    """Reaps orphans while a child checks. The kernel ends whatever is left when this exits."""
    if os.getpid() != 1:
        sys.exit("a check runs only as the first process of a PID namespace")
    furnish(check.variable)
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGALRM, time_out)
        signal.alarm(TIME_LIMIT_SECONDS)
        check.body(check.first, check.second)
        sys.exit(0)
    while True:
        pid, status = os.wait()
        if pid == child:
            sys.exit(status != 0)


def time_out(*_: object) -> NoReturn:
    raise TimeoutError(f"the check took more than {TIME_LIMIT_SECONDS} s")


def furnish(variable: str) -> None:
    """The default folders are hidden in every check, since a binary may look there anyway."""
    mount = ["mount", "--no-mtab", "--no-canonicalize"]
    for folder in ("/tmp", "/run"):
        subprocess.run([*mount, "--types=tmpfs", "none", folder], check=True)
    # The kit may lie below the /tmp that is now hidden, but it is still the working folder.
    KIT.mkdir()
    subprocess.run([*mount, "--bind", ".", KIT], check=True)

    runtime = {
        "PROCWARD_DIR": "/tmp/runtime",
        "XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}",
        "TMPDIR": "/tmp/temporary",
    }
    folders = {variable: runtime[variable], "HOME": "/tmp/home"}
    for folder in folders.values():
        os.makedirs(folder, mode=0o700)
    os.chdir(folders["HOME"])
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(folders, PATH=path, TERM="xterm-256color", LC_ALL="C.UTF-8")
