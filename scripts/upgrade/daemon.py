"""The released daemon gives way to the new one."""

import json
import subprocess
from typing import Any

from .binary import Binary, Process, same
from .terminal import Terminal


def call(binary: Binary, method: str) -> Any:
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {}}) + "\n"
    reply = subprocess.check_output(binary.command("api"), input=request, text=True)
    return json.loads(reply)["result"]


def hand_over(released: Binary, new: Binary) -> None:
    run = released.start_shell()
    terminal = Terminal(released.command(f"attach {run}"))
    terminal.expect("attached to")
    old = call(released, "hello")
    old_daemon = Process(old["pid"])

    successor = call(new, "hello")
    same(successor["nonce"] != old["nonce"], True)
    same(set(old["capabilities"]) - set(successor["capabilities"]), set())
    old_daemon.wait_gone()
    same([(entry["id"], entry["state"]) for entry in call(new, "ls")], [(run, "running")])

    # The released clients go on, and do not take the endpoint back.
    terminal.type("echo =$((6 * 7))=\r")
    terminal.expect("=42=")
    same(released.json(f"wait {run} --prompt")["output"], "=42=\n")
    same(call(released, "hello")["nonce"], successor["nonce"])
