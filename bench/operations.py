"""The operations suite: how soon things start, and what idling and many topologies cost."""

import json
import os
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.engine import ACKED, PROMPT_SCHEDULING, check_chain, expect
from bench.workload import SOURCES, Bench, Measure, Metric, Workload, WrongResultError
from harness.bora import BoraCluster
from harness.cluster import Cluster, Settings
from harness.paths import BORA
from harness.stock import StockCluster
from harness.system import HarnessError, cpu_seconds, read_text, resident_bytes, wait_for

CHILD = SOURCES / "child.py"
SAMPLES = 5
FEW, MANY = 30, 300
THRIFT_CALL, THRIFT_REPLY, THRIFT_STRING = b"\x80\1\0\1", b"\x80\1\0\2", 11


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


def replies(connect: Callable[[], socket.socket], method: str, *arguments: str) -> bytes:
    """Calls a master, and returns its encoded result. Empty if it gives none."""
    heading = sized(method.encode()) + struct.pack(">i", 1)
    fields = [
        struct.pack(">bh", THRIFT_STRING, n) + sized(text.encode()) for n, text in enumerate(arguments, 1)
    ]
    try:
        with connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(sized(b"".join([THRIFT_CALL, heading, *fields, b"\0"])))
            frame = stream.read(int.from_bytes(stream.read(4), "big"))
    except ConnectionError:
        return b""
    return frame.removeprefix(THRIFT_REPLY + heading) if frame.startswith(THRIFT_REPLY) else b""


def seconds_to_answer(directory: Path) -> float:
    """For a new `bora up`, which has yet to create its state."""
    cluster = BoraCluster(directory)
    try:
        started = cluster.launch()
        connect = partial(socket.create_connection, ("127.0.0.1", cluster.port))
        wait_for("an answer", lambda: replies(connect, "getLeader"), poll_seconds=0.001)
        return time.monotonic() - started
    finally:
        cluster.stop()


def daemon(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    if isinstance(cluster, StockCluster):
        seconds = cluster.seconds_to_serve
    else:
        directories = [bench.scratch / f"daemon-{next(bench.serial_numbers)}" for _ in range(SAMPLES)]
        seconds = statistics.median(map(seconds_to_answer, directories))
    cluster.storm("list")
    time.sleep(bench.warmup_seconds)
    return [seconds * 1000, sum(map(resident_bytes, cluster.daemon_processes())) / 1e6]


def child_start_seconds(directory: Path) -> float:
    """From starting the child until it answers a handshake."""
    handshake = json.dumps({"pidDir": str(directory), "conf": {}, "context": {}})
    started = time.monotonic()
    with subprocess.Popen(
        [sys.executable, CHILD, "sink"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdin
        assert child.stdout
        print(handshake, "end", sep="\n", file=child.stdin, flush=True)
        child.stdout.readline()
        return time.monotonic() - started


def first_tuple_seconds(directory: Path) -> float:
    arrival = directory / f"arrival-{time.monotonic_ns()}"

    def component(name: str, wrapper: str, *arguments: str) -> list[dict[str, object]]:
        command = [sys.executable, str(CHILD), name, *arguments]
        class_name = f"org.apache.storm.flux.wrappers.{wrapper}"
        return [{"id": name, "className": class_name, "constructorArgs": [command, ["number"]]}]

    flux = {
        "name": "first",
        "spouts": component("spout", "spouts.FluxShellSpout"),
        "bolts": component("sink", "bolts.FluxShellBolt", str(arrival)),
        "streams": [{"from": "spout", "to": "sink", "grouping": {"type": "SHUFFLE"}}],
    }
    (directory / "first.yaml").write_text(json.dumps(flux))
    environment = {**os.environ, "STORM_CONF_DIR": str(directory)}
    command: Sequence[str | Path] = [BORA, "run", "--json", directory / "first.yaml"]
    started = time.monotonic()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        try:
            arrived = float(wait_for("the first tuple", lambda: read_text(arrival), timeout=20))
        finally:
            run.send_signal(signal.SIGINT)
            output, log = run.communicate()
    if run.returncode != 0:
        raise HarnessError(f"bora run failed:\n{log.decode(errors='replace')}")
    totals = {component["id"]: component for component in json.loads(output)["components"]}
    expect("acked tuples", totals["spout"]["acked"], 1)
    return arrived - started


def local_mode(bench: Bench, _cluster: Cluster, _tuning: Settings) -> list[float]:
    directory = bench.scratch / f"run-{next(bench.serial_numbers)}"
    directory.mkdir()
    own_start = statistics.median(child_start_seconds(directory) for _ in range(SAMPLES))
    first_tuple = statistics.median(first_tuple_seconds(directory) for _ in range(SAMPLES))
    print(f"({first_tuple * 1000:.0f} ms, less {own_start * 1000:.0f} ms) ", end="", file=sys.stderr)
    return [(first_tuple - own_start) * 1000]


def idle_percent(bench: Bench, cluster: Cluster) -> float:
    """The CPU of the one worker and its children."""
    time.sleep(bench.warmup_seconds)
    processes = cluster.worker_processes()
    started, before = time.monotonic(), sum(map(cpu_seconds, processes))
    time.sleep(bench.window_seconds)
    used = sum(map(cpu_seconds, processes)) - before
    if not processes or sorted(cluster.worker_processes()) != sorted(processes):
        raise WrongResultError("the worker or a child did not last")
    return 100 * used / (time.monotonic() - started)


def idle_java(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    conf = {**ACKED, **tuning, "bench.warmup.millis": 0, "bench.window.millis": 1500}
    with bench.finished(cluster, ["paced-chain", "100"], conf) as report:
        check_chain(report)
        return [idle_percent(bench, cluster)]


def idle_shell(bench: Bench, cluster: Cluster, tuning: Settings) -> list[float]:
    name = f"bench{next(bench.serial_numbers)}"
    arrival = bench.scratch / f"{name}.arrival"
    cluster.submit(bench.jar, "bench.Submit", name, "shell-pair", sys.executable, CHILD, arrival, conf=tuning)
    cluster.wait_for("the one tuple", lambda: read_text(arrival))
    percent = idle_percent(bench, cluster)
    cluster.kill(name)
    cluster.wait_for("the worker to end", lambda: not cluster.worker_processes())
    return [percent]


def crowd(bench: Bench, cluster: Cluster, _tuning: Settings) -> list[float]:
    report_path = bench.scratch / f"crowd-{next(bench.serial_numbers)}.json"
    cluster.submit(bench.jar, "bench.Crowd", report_path, str(FEW), str(MANY))
    few, many = json.loads(report_path.read_text())
    expect("topologies listed", few["listed"], FEW)
    expect("topologies listed", many["listed"], MANY)
    for call in ("submit", "list"):
        print(f"({call}: {few[call] / 1e6:.2f} ms, then {many[call] / 1e6:.2f} ms) ", end="", file=sys.stderr)
    return [many["submit"] / few["submit"], many["list"] / few["list"]]


def at_most(label: str, template: str, limit: float, *, strict: bool = False) -> Metric:
    return Metric(label, template, limit, higher_is_better=False, strict=strict, absolute=True)


def idle_workload(name: str, label: str, measure: Measure) -> Workload:
    metric = Metric(label, "{:.2f}%", 1 / 3, higher_is_better=False)
    return Workload(name, [metric], measure, PROMPT_SCHEDULING)


WORKLOADS = [
    Workload(
        "daemon",
        [
            at_most("Start to first answer", "{:,.0f} ms", 100),
            at_most("Daemons' idle memory", "{:,.1f} MB", 20, strict=True),
        ],
        daemon,
        storm_tunings=["defaults"],
    ),
    Workload(
        "run",
        [at_most("bora run to first tuple, less child", "{:.0f} ms", 200)],
        local_mode,
        storm_tunings=[],
    ),
    idle_workload("idle", "Idle Java topology: CPU", idle_java),
    idle_workload("idle-shell", "Idle Python topology: CPU", idle_shell),
    Workload(
        "crowd",
        [
            at_most(f"Submitting, with {MANY} over {FEW}", "{:.2f}x", 2),
            at_most(f"Listing, with {MANY} over {FEW}", "{:.2f}x", MANY / FEW),
        ],
        crowd,
        storm_tunings=[],
    ),
]
