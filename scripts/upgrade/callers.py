"""Programs that were written against the release."""

import os
import subprocess

from .binary import KIT, Binary


def run_with(binary: Binary, *command: str) -> None:
    subprocess.run(command, env=os.environ | {"PROCWARD_BIN": str(KIT / binary.name)}, check=True)


def typescript(starter: Binary, binary: Binary) -> None:
    """The released client, with `binary`, uses what `starter` made."""
    starter.start_shell("--name work")
    starter.start_shell("--name claimed --claim talk-42 --exclusive")
    starter.start_shell("--name held --label app=ide")
    starter.run("claim --label app=ide --as restore")
    run_with(binary, "node", str(KIT / "released-client.mjs"))


def rust(crate: Binary, binary: Binary) -> None:
    """The caller, as it was built against one side's crate, runs with `binary`."""
    run_with(binary, str(KIT / f"caller-{crate.name}"))
