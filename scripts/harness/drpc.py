"""DRPC servers on a cluster's ports: `cluster.drpc_port`, `drpc_invocations_port` and `drpc_http_port`."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.bora import BoraCluster
from harness.cluster import Cluster
from harness.daemon import Daemon
from harness.multi import Runtime
from harness.paths import BORA, STORM_HOME, java_tool

STORM_SERVER = Path(__file__).parent / "java" / "StormDrpc.java"


@contextlib.contextmanager
def drpc_daemon(cluster: Cluster, runtime: Runtime, options: Sequence[str] = ()) -> Iterator[Daemon]:
    """Runs `bora drpc`, or Storm's server, which has no HTTP, with the cluster's storm.yaml."""
    command: list[str | Path] = [BORA, "drpc", "-c", "bora.bind.address=127.0.0.1", *options]
    if runtime == "storm":
        command = [
            java_tool("java"),
            *options,
            f"-Dstorm.log.dir={cluster.log_dir}",
            "-Dlogfile.name=drpc.log",
            f"-Dlog4j.configurationFile={STORM_HOME}/log4j2/cluster.xml",
            *("-cp", f"{STORM_HOME}/lib/*:{cluster.conf_dir}"),
            STORM_SERVER,
        ]
    output = cluster.log_dir / "drpc.out"
    daemon = Daemon("DRPC", [*cluster.place.prefix, *command], [output], "listening on", cluster.environment)
    try:
        daemon.start()
        yield daemon
    finally:
        daemon.kill()


@contextlib.contextmanager
def serving_drpc(cluster: Cluster) -> Iterator[None]:
    """Gives a cluster on one machine its own runtime's server. `bora up` has one already."""
    with contextlib.nullcontext() if isinstance(cluster, BoraCluster) else drpc_daemon(cluster, "storm"):
        yield
