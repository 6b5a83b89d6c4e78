"""A booted guest, reached through its own sshd. Nothing that it writes outlives it."""

import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import emulator

# In seconds. The processor is emulated, and the machine may be busy.
BOOT_LIMIT = 400
STEP_LIMIT = 120
# So that no process is left, however this script ends.
BOUND = ["setpriv", "--pdeathsig", "KILL"]


@dataclass
class Output:
    out: str
    err: str


def wait_until(what: str, is_so: Callable[[], bool], seconds: float = 45) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s in vain until {what}")
        time.sleep(0.5)


class Guest:
    def __init__(self, image: Path, work: Path) -> None:
        self.image, self.work = image, work
        self.link: subprocess.Popen[bytes] | None = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        # `restrict` keeps the guest from reaching anything outside.
        network = f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"
        command = [
            *emulator.command(),
            *"-nodefaults -accel tcg -m 1G -display none -monitor stdio -snapshot".split(),
            *("-kernel", str(image / "vmlinuz"), "-initrd", str(image / "initrd.img")),
            *("-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off"),
            *("-drive", f"if=virtio,format=raw,file={image}/disk", "-device", "virtio-rng-pci"),
            *("-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile="),
            *("-serial", f"file:{work}/console"),
        ]
        self.qemu = subprocess.Popen(
            BOUND + command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        )

    def ssh(self, account: str, *options: str) -> list[str]:
        settings = ["BatchMode=yes", "IdentitiesOnly=yes", "LogLevel=ERROR", "ConnectTimeout=15"]
        settings += ["NoHostAuthenticationForLocalhost=yes", "KexAlgorithms=curve25519-sha256"]
        # Root's commands share one login, which is quick. Each of the user's is a new one.
        if account == "root":
            settings.append(f"ControlPath={self.work}/link")
        where = ["-F", "none", "-i", str(self.image / "key"), "-p", str(self.port)]
        return ["ssh", *where, *(f"-o{it}" for it in settings), *options, f"{account}@127.0.0.1"]

    def run(self, account: str, script: str, *options: str, data: bytes = b"") -> Output:
        """Runs a shell script, all of whose commands must succeed."""
        command = [*self.ssh(account, *options), f"set -e\n{script}"]
        try:
            done = subprocess.run(command, input=data, capture_output=True, timeout=STEP_LIMIT)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"no end after {STEP_LIMIT} s: {script}") from None
        out, err = (it.decode(errors="replace").strip() for it in (done.stdout, done.stderr))
        if done.returncode != 0:
            raise AssertionError(f"status {done.returncode}: {script}\n{out}\n{err}")
        return Output(out, err)

    @contextmanager
    def open_login(self) -> Iterator[None]:
        """Keeps the user logged in meanwhile."""
        command = [*BOUND, *self.ssh("user"), "echo in; cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            if not client.stdout or not client.stdout.readline():
                raise AssertionError("the user cannot log in")
            yield

    def root(self, script: str) -> str:
        return self.run("root", script).out

    def holds(self, condition: str) -> bool:
        return self.root(f"if {condition}; then echo yes; fi").endswith("yes")

    def write(self, path: str, data: bytes, mode: str = "644") -> None:
        self.run("root", f"install -D -m {mode} /dev/stdin {shlex.quote(path)}", data=data)

    def connect(self) -> None:
        def is_linked() -> bool:
            if self.qemu.poll() is not None:
                raise AssertionError(f"QEMU has exited with {self.qemu.returncode}")
            if self.link is None or self.link.poll() is not None:
                quiet = subprocess.DEVNULL
                command = BOUND + self.ssh("root", "-M", "-N")
                self.link = subprocess.Popen(command, stdin=quiet, stderr=quiet)
            return (self.work / "link").exists()

        try:
            wait_until("the guest has booted", is_linked, BOOT_LIMIT)
        except AssertionError as error:
            console = self.work / "console"
            error.add_note(console.read_text(errors="replace") if console.exists() else "")
            raise
        wait_until("users may log in", lambda: self.holds("[ ! -e /run/nologin ]"))

    def disconnect(self) -> None:
        if self.link:
            self.link.kill()
            self.link.wait()
        (self.work / "link").unlink(missing_ok=True)

    def press_reset(self) -> None:
        boot = "cat /proc/sys/kernel/random/boot_id"
        before = self.root(boot)
        assert self.qemu.stdin
        self.qemu.stdin.write(b"system_reset\n")
        self.qemu.stdin.flush()
        self.disconnect()
        self.connect()
        if self.root(boot) == before:
            raise AssertionError("the guest was not reset")


@contextmanager
def boot(image: Path) -> Iterator[Guest]:
    with tempfile.TemporaryDirectory() as work:
        guest = Guest(image, Path(work))
        try:
            guest.connect()
            yield guest
        finally:
            guest.disconnect()
            guest.qemu.kill()
            guest.qemu.wait()
