"""Running either procward, and comparing what it says. The sandbox bounds every wait."""

import json
import os
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Where the sandbox shows what `build_all` made.
KIT = Path("/tmp/kit")


def same(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


def contains(whole: str | list[str], part: str) -> None:
    if part not in whole:
        raise AssertionError(f"expected {part!r} in {whole!r}")


class Process:
    """A process that is held by a pidfd, so that its PID cannot come to mean another."""

    def __init__(self, pid: int) -> None:
        self.pidfd = os.pidfd_open(pid)

    def is_alive(self) -> bool:
        return not select.select([self.pidfd], [], [], 0)[0]

    def wait_gone(self) -> None:
        select.select([self.pidfd], [], [])


@dataclass
class Binary:
    """`words` are split at spaces, and `more` arguments are passed as they are."""

    name: str

    def command(self, words: str, *more: str) -> list[str]:
        return [str(KIT / self.name), *words.split(), *more]

    def finish(self, status: int, words: str, *more: str) -> subprocess.CompletedProcess[bytes]:
        result = subprocess.run(self.command(words, *more), capture_output=True)
        if result.returncode != status:
            raise AssertionError(f"expected status {status}, got {result}")
        return result

    def run(self, words: str, *more: str) -> str:
        return self.finish(0, words, *more).stdout.decode()

    def json(self, words: str, *more: str) -> Any:
        verb, *rest = words.split()
        return json.loads(self.run(f"{verb} --json", *rest, *more))

    def refuses(self, words: str, naming: str) -> None:
        contains(self.finish(1, words).stderr.decode(), naming)

    def entry(self, run: str) -> Any:
        found = [entry for entry in self.json("ls") if entry["id"] == run]
        same(len(found), 1)
        return found[0]

    def start_shell(self, options: str = "") -> str:
        """Returns its id, once it is at its prompt."""
        run = self.run(f"start {options} -- bash").strip()
        self.run(f"wait {run} --prompt")
        return run


RELEASED, NEW = Binary("released"), Binary("new")
