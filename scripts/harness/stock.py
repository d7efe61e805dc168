"""A private Apache Storm cluster: ZooKeeper, Nimbus and one supervisor."""

import os
import subprocess
import time

from harness.cluster import Cluster
from harness.paths import STORM
from harness.system import free_ports, read_text

LOOPBACK_UP = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up'


class StockCluster(Cluster):
    name = "Storm"
    seconds_to_serve: float  # from the launch of ZooKeeper until Nimbus opens its port
    _restarts_left = 5

    def start(self) -> None:
        zookeeper_port, supervisor_port = free_ports(2)
        self.settings |= {
            "storm.zookeeper.servers": ["127.0.0.1"],
            "storm.zookeeper.port": zookeeper_port,
            "supervisor.thrift.port": supervisor_port,
            "dev.zookeeper.path": str(self.directory / "zookeeper"),
            "storm.metricstore.rocksdb.location": str(self.directory / "metrics"),
        }
        self._write_settings()
        self._isolate_network()
        zookeeper = "dev-zookeeper"
        launched = time.monotonic()
        self._launch(zookeeper, [STORM, zookeeper])
        self._wait_for_log(zookeeper, "Starting inprocess zookeeper")
        self._launch("nimbus", [STORM, "nimbus"])
        self._wait_for_log("nimbus", "Starting nimbus server")
        self.seconds_to_serve = time.monotonic() - launched
        self._launch("supervisor", [STORM, "supervisor"])
        self._wait_for_log("supervisor", "Starting supervisor with id")
        self.wait_for("a leader", lambda: self.storm("list", check=False).returncode == 0)

    def stop(self) -> None:
        self._kill_everything()
        self._command_prefix = []

    def _on_daemon_exit(self, name: str, status: int) -> None:
        """Storm's supervisor halts if a topology is killed during its download, and expects a restart."""
        if name != "supervisor" or not self._restarts_left:
            super()._on_daemon_exit(name, status)
        self._restarts_left -= 1
        self._launch(name, [STORM, name])

    def _wait_for_log(self, daemon: str, phrase: str) -> None:
        log = self.log_dir / f"{daemon}.log"
        self.wait_for(f"{daemon} to start", lambda: phrase in read_text(log))

    def _isolate_network(self) -> None:
        """Storm's daemons listen on every interface, so give them only a loopback where the system allows."""
        is_root = os.geteuid() == 0
        unshare = ["unshare", "--net", *([] if is_root else ["--map-root-user"])]
        if subprocess.run([*unshare, "sh", "-c", LOOPBACK_UP], capture_output=True, check=False).returncode:
            return
        output = self._launch(
            "network", [*unshare, "sh", "-c", f"{LOOPBACK_UP} && echo up && exec sleep inf"]
        )
        self.wait_for("a network namespace", lambda: "up" in read_text(output))
        self._command_prefix = ["nsenter", f"--target={self._daemons['network'].pid}", "--net"]
        if not is_root:
            self._command_prefix += ["--user", "--preserve-credentials"]
