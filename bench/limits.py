"""What the machine can do with no runtime: the components in a plain loop, and bytes through the kernel."""

import fcntl
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.alone import PIPE_BYTES
from bench.engine import (
    UNACKED,
    WORDS_PER_SENTENCE,
    check_chain,
    check_words,
    expect,
    make_sentences,
    rate,
    write_sentences,
)
from bench.programs import read_report, run_together
from bench.workload import JVM_OPTIONS, SOURCES, Bench, Peer, Report
from harness.cluster import Settings
from harness.jars import API
from harness.paths import java_tool
from harness.sdk import FLAGS

Command = Sequence[str | Path]
LOOP_WARMUP_SECONDS = 3
BLOCK_BYTES = 1 << 16


def on_every_core(bench: Bench, command: Callable[[Settings], Command], deliveries: int) -> list[Path]:
    """Runs a copy for each core at once, and returns where each has reported."""
    meters = [bench.new_topology()[1] for _ in os.sched_getaffinity(0)]
    run_together(
        bench, [command({**each, **UNACKED, "bench.deliveries.per.root": deliveries}) for each in meters]
    )
    return [Path(str(each["bench.report"])) for each in meters]


def java_loop(bench: Bench, arguments: Command, deliveries: int) -> list[Report]:
    java = [str(java_tool("java")), *JVM_OPTIONS, "-cp", f"{bench.jar}{os.pathsep}{API / '*'}", "bench.Loop"]
    paths = on_every_core(
        bench.warm_within(LOOP_WARMUP_SECONDS), lambda conf: [*java, json.dumps(conf), *arguments], deliveries
    )
    return list(map(read_report, paths))


def c_loop(bench: Bench, arguments: Command, deliveries: int) -> list[tuple[Report, Report]]:
    """The source's report and the sink's."""
    loop = bench.scratch / "loop"
    if not loop.exists():
        subprocess.run(
            ["cc", *FLAGS, "-flto", "-o", loop, SOURCES / "components.c", SOURCES / "loop.c"], check=True
        )

    def command(conf: Settings) -> Command:
        return [loop, *arguments, *(str(word) for pair in conf.items() for word in pair)]

    return [
        (read_report(Path(f"{path}.{arguments[0]}.0")), read_report(Path(f"{path}.{arguments[2]}.0")))
        for path in on_every_core(bench.without_jit(), command, deliveries)
    ]


def java_chain(bench: Bench, _tuning: Settings) -> list[float]:
    return [sum(rate(check_chain(report, acked=False)) for report in java_loop(bench, [], 1))]


def java_words(bench: Bench, _tuning: Settings) -> list[float]:
    reports = java_loop(bench, [write_sentences(bench)], WORDS_PER_SENTENCE)
    return [sum(rate(check_words(report, make_sentences(), acked=False)) for report in reports)]


def c_chain(bench: Bench, _tuning: Settings) -> list[float]:
    pairs = c_loop(bench, ["source", "relay", "sink", ""], 1)
    return [sum(rate(check_chain({**source, **sink}, acked=False)) for source, sink in pairs)]


def c_words(bench: Bench, _tuning: Settings) -> list[float]:
    pairs = c_loop(bench, ["source", "split", "count", write_sentences(bench)], WORDS_PER_SENTENCE)
    reports = [{**source, "received": sum(counts.values()), "counts_0": counts} for source, counts in pairs]
    return [sum(rate(check_words(report, make_sentences(), acked=False)) for report in reports)]


def echo(seconds: float, feed: int, drain: int, hang_up: Callable[[], None]) -> float:
    """Bytes a second that go to another process and come back."""
    sent = received = 0
    start = time.monotonic()

    def send() -> None:
        nonlocal sent
        block = bytes(BLOCK_BYTES)
        while time.monotonic() < start + seconds:
            sent += os.write(feed, block)
        hang_up()

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    buffers = [bytearray(PIPE_BYTES)]
    while count := os.readv(drain, buffers):
        received += count
    sender.join()
    expect("bytes echoed", received, sent)
    return received / (time.monotonic() - start)


def through_pipes(tuple_bytes: int, bench: Bench, _tuning: Settings) -> list[float]:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        feed, drain = child.stdin.fileno(), child.stdout.fileno()
        for end in (feed, drain):
            fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        return [echo(bench.window_seconds, feed, drain, child.stdin.close) / tuple_bytes]


def through_socket(tuple_bytes: int, bench: Bench, _tuning: Settings) -> list[float]:
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as near,
    ):
        with server.accept()[0] as far:
            child = subprocess.Popen(["cat"], stdin=far.fileno(), stdout=far.fileno())
        with child:
            hang_up = partial(near.shutdown, socket.SHUT_WR)
            return [echo(bench.window_seconds, near.fileno(), near.fileno(), hang_up) / tuple_bytes]


def raw_pipes(tuple_bytes: int) -> Peer:
    return Peer(f"raw pipes, {tuple_bytes:,} B each way", "limits", partial(through_pipes, tuple_bytes))


def raw_socket(tuple_bytes: int) -> Peer:
    return Peer(f"a raw socket, {tuple_bytes:,} B each way", "limits", partial(through_socket, tuple_bytes))


JAVA_CHAIN, JAVA_WORDS, C_CHAIN, C_WORDS = (
    Peer("a plain loop", "limits", measure) for measure in (java_chain, java_words, c_chain, c_words)
)
