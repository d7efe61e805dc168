"""What a multilang relay does with no runtime: its input never runs dry, and its output never fills."""

import fcntl
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench.engine import c_relay, expect, pystorm_relay
from bench.workload import Bench, Peer, WrongResultError
from harness.cluster import Settings

PIPE_BYTES = 1 << 20
# The pipes are served by the clock, so that the child never pays for waking their other ends.
SERVICE_SECONDS = 0.001
TUPLES_PER_BLOCK = 10_000
FIRST_NUMBER = 1_000_000
PATIENCE_SECONDS = 30


def frame(**message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\nend\n"


class Pipes:
    """Feeds a child the same block of tuples again and again, and counts its commands."""

    def __init__(self, feed: int, drain: int) -> None:
        self._feed, self._drain = feed, drain
        for end in (feed, drain):
            fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            os.set_blocking(end, False)
        numbers = range(FIRST_NUMBER, FIRST_NUMBER + TUPLES_PER_BLOCK)
        self._block = b"".join(
            frame(id=str(number), comp="numbers", stream="default", task=2, tuple=[number])
            for number in numbers
        )
        self._unsent = memoryview(b"")
        self._unfinished_line = b""
        self.sent = self.emits = self.acks = 0

    def serve_for(self, seconds: float) -> float:
        """Returns the acks a second."""
        start, before = time.monotonic(), self.acks
        while time.monotonic() < start + seconds:
            time.sleep(SERVICE_SECONDS)
            self._write(may_add=True)
            self._read()
        return (self.acks - before) / (time.monotonic() - start)

    def drain(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.acks < self.sent and time.monotonic() < deadline:
            time.sleep(SERVICE_SECONDS)
            self._write(may_add=False)
            self._read()

    def _write(self, *, may_add: bool) -> None:
        try:
            while self._unsent or may_add:
                if not self._unsent:
                    self._unsent = memoryview(self._block)
                    self.sent += TUPLES_PER_BLOCK
                self._unsent = self._unsent[os.write(self._feed, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError as error:
            raise WrongResultError("the child ended while measuring") from error

    def _read(self) -> None:
        try:
            text = self._unfinished_line + os.read(self._drain, PIPE_BYTES)
        except BlockingIOError:
            return
        lines, _, self._unfinished_line = text.rpartition(b"\n")
        self.emits += lines.count(b'"emit"')
        self.acks += lines.count(b'"ack"')


def relay_alone(bench: Bench, command: Sequence[str | Path]) -> list[float]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            context = {
                "taskid": 3,
                "componentid": "relay",
                "source->stream->fields": {"numbers": {"default": ["number"]}},
            }
            child.stdin.write(frame(pidDir=str(bench.scratch), conf={}, context=context))
            pipes = Pipes(child.stdin.fileno(), child.stdout.fileno())
            pipes.serve_for(bench.without_jit().warmup_seconds)
            per_second = pipes.serve_for(bench.window_seconds)
            pipes.drain()
        finally:
            child.kill()
    expect("acks", pipes.acks, pipes.sent)
    expect("emits", pipes.emits, pipes.sent)
    return [per_second]


def c_relay_alone(bench: Bench, _tuning: Settings) -> list[float]:
    return relay_alone(bench, c_relay(bench))


def pystorm_alone(bench: Bench, _tuning: Settings) -> list[float]:
    return relay_alone(bench, pystorm_relay())


C_RELAY = Peer("the child alone", "limits", c_relay_alone)
PYSTORM = Peer("the child alone", "limits", pystorm_alone)
