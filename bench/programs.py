"""Runs a peer or a limit, which is a program that ends by itself."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.workload import Bench, Report
from harness.system import HarnessError

PATIENCE_SECONDS = 90


def run_together(bench: Bench, commands: Sequence[Sequence[str | Path]]) -> str:
    """Returns all that they have printed."""
    with tempfile.TemporaryFile("a+") as output, contextlib.ExitStack() as cleanup:
        children = []
        for command in commands:
            child = subprocess.Popen(
                command, cwd=bench.scratch, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            children.append(cleanup.enter_context(child))
            cleanup.callback(child.kill)
        with contextlib.suppress(subprocess.TimeoutExpired):
            for child in children:
                child.wait(bench.warmup_seconds + bench.window_seconds + PATIENCE_SECONDS)
        output.seek(0)
        if any(child.returncode != 0 for child in children):
            raise HarnessError(f"{commands[0][0]} failed or did not end:\n{output.read()[-4000:]}")
        return output.read()


def read_report(path: Path) -> Report:
    return dict(json.loads(path.read_text()))
