"""`second` finishes a run of `first` whose guards were killed."""

import json
import signal
import subprocess
from pathlib import Path

from .binary import Binary, Process, same


def sweep(first: Binary, second: Binary) -> None:
    script = 'setsid sleep 600 & echo "$PROCWARD_RUN_ID" $! "$TMPDIR"; wait'
    command = first.command("run --scratch --report report.json -- sh -c", script)
    output = subprocess.Popen(command, stdout=subprocess.PIPE, text=True).stdout
    assert output
    run, pid, scratch = output.readline().split()
    detached, pids = Process(int(pid)), first.entry(run)["pids"]

    guards = [Process(pids["front"]), Process(pids["keeper"])]
    # Both are stopped first, so that neither sees the other die.
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for guard in guards:
            signal.pidfd_send_signal(guard.pidfd, number)
    for guard in guards:
        guard.wait_gone()
    same([second.entry(run)["state"], detached.is_alive()], ["abandoned", True])

    [report] = second.json("sweep")
    same([report["id"], report["ended_by"]], [run, "guard-lost"])
    same(report["cleanup"]["verdict"], "clean")
    same([detached.is_alive(), Path(scratch).exists()], [False, False])
    same(json.loads(Path("report.json").read_text()), report)
    same(first.json("sweep"), [])
