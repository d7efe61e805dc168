"""Waiting, ports and processes."""

import contextlib
import ctypes
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class HarnessError(Exception):
    """A cluster or a command did not do what was asked. The message is meant for the user."""


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 90, poll_seconds: float = 0.05) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise HarnessError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(poll_seconds)
    return value


def free_ports(count: int) -> list[int]:
    """Returns distinct ports that nothing listens on."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def read_text(path: Path) -> str:
    """Reads a file that may be unfinished, or not there yet."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def is_running(pid: int) -> bool:
    """A zombie counts as ended: in a container, nobody may ever reap it."""
    status = read_text(Path(f"/proc/{pid}/status"))
    return bool(status) and not ("State:\tZ" in status and "Threads:\t1\n" in status)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, from its CPU clock: /proc counts only in hundredths."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise HarnessError(f"process {pid} has ended")
    return time.clock_gettime(clock.value)


def works_in(pid: int, directory: Path) -> bool:
    """Whether a process has its working directory under `directory`."""
    try:
        return Path(f"/proc/{pid}/cwd").readlink().is_relative_to(directory)
    except OSError:
        return False


def processes_in(directory: Path) -> list[int]:
    pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [pid for pid in pids if works_in(pid, directory)]


def kill_and_wait(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    wait_for(f"process {pid} to end", lambda: not is_running(pid))


def unwind_on_termination() -> None:
    """Makes SIGTERM and SIGHUP leave `with` blocks, as Ctrl-C does, so that clusters are stopped."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
