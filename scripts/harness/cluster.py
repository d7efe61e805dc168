"""What a private Bora cluster and a private Apache Storm cluster have in common."""

import contextlib
import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from harness.class_data import shared_classes
from harness.network import Place
from harness.paths import BORA, STORM
from harness.system import HarnessError, free_ports, kill_and_wait, read_text, wait_for, works_in

Settings = Mapping[str, object]
AnyCluster = TypeVar("AnyCluster", bound="Cluster")
T = TypeVar("T")
SLOTS = 4


class Cluster(ABC):
    """A cluster that keeps everything under `directory` and is driven by Storm's own clients."""

    name: str
    shares_classes = False  # it pays where `storm` runs many times

    def __init__(
        self, directory: Path, settings: Settings | None = None, environment: Mapping[str, str] | None = None
    ) -> None:
        self.directory = directory.resolve()
        self.local_dir = self.directory / "local"
        self.log_dir = self.directory / "logs"
        self.conf_dir = self.directory / "conf"
        self.port, self.drpc_port, self.drpc_invocations_port, self.drpc_http_port, *rest = free_ports(
            5 + SLOTS
        )
        self.ui_port, *slots = rest
        self.settings: dict[str, object] = {
            "nimbus.seeds": ["127.0.0.1"],
            "nimbus.thrift.port": self.port,
            "supervisor.slots.ports": slots,
            "storm.local.hostname": "localhost",
            "storm.local.dir": str(self.local_dir),
            "storm.log.dir": str(self.log_dir),
            "drpc.servers": ["127.0.0.1"],
            "drpc.port": self.drpc_port,
            "drpc.invocations.port": self.drpc_invocations_port,
            "drpc.http.port": self.drpc_http_port,
            "ui.port": self.ui_port,
            **(settings or {}),
        }
        # The user's own Storm installation must not leak into a private cluster.
        self.environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith("STORM_")},
            "STORM_CONF_DIR": str(self.conf_dir),
            "STORM_LOG_DIR": str(self.log_dir),
            **(environment or {}),
        }
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._command_prefix: list[str] = []

    @abstractmethod
    def start(self) -> None:
        """Returns once the cluster accepts topologies."""

    @abstractmethod
    def stop(self) -> None:
        """Ends the daemons and their workers. Safe after a failed start."""

    @property
    def place(self) -> Place:
        """Where a server must run for the workers of a started one-host cluster to reach it."""
        return Place(prefix=tuple(self._command_prefix))

    def storm_command(self, *arguments: str | Path) -> list[str | Path]:
        """A `storm` command that reaches this cluster when it is run in `environment`."""
        return [*self._command_prefix, STORM, *arguments]

    def storm(self, *arguments: str | Path, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs a `storm` command. Its stderr is merged into `stdout`."""
        with self._client_environment(arguments) as environment:
            result = subprocess.run(
                self.storm_command(*arguments),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=120,
                check=False,
            )
        if check and result.returncode != 0:
            raise HarnessError(f"storm {arguments[0]} failed on {self.name}:\n{result.stdout}")
        return result

    @contextlib.contextmanager
    def _client_environment(self, arguments: Sequence[str | Path]) -> Iterator[Mapping[str, str]]:
        if not self.shares_classes or self.environment.get("JAVA_HOME") != os.environ.get("JAVA_HOME"):
            yield self.environment
            return
        is_submitter = "jar" in arguments and "--storm-server-classpath" not in arguments
        with shared_classes("lib-worker" if is_submitter else "lib") as option:
            options = f"{self.environment.get('STORM_JAR_JVM_OPTS', '')} {option}"
            yield self.environment | {"STORM_JAR_JVM_OPTS": options}

    def bora_command(self, *arguments: str | Path) -> list[str | Path]:
        """A `bora` command that reaches this cluster when it is run in `environment`."""
        return [*self._command_prefix, BORA, *arguments]

    def bora(
        self, *arguments: str | Path, check: bool = True, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a `bora` command against this cluster. Its `stdout` and `stderr` stay apart."""
        result = subprocess.run(
            self.bora_command(*arguments),
            cwd=cwd,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )
        if check and result.returncode != 0:
            raise HarnessError(f"bora {arguments[0]} failed on {self.name}:\n{result.stderr}")
        return result

    def submit(
        self, jar: Path, main_class: str, *arguments: str | Path, conf: Settings | None = None
    ) -> None:
        options = [
            word for key, value in (conf or {}).items() for word in ("-c", f"{key}={json.dumps(value)}")
        ]
        self.storm("jar", jar, main_class, *arguments, *options)

    def kill(self, topology: str) -> None:
        self.storm("kill", topology, "-w", "0")

    def topologies(self) -> dict[str, list[str]]:
        """The rows of `storm list`, by name: status, tasks, workers, uptime, id and owner."""
        _, _, table = self.storm("list").stdout.partition("-----\n")
        return {row[0]: row[1:] for row in map(str.split, table.splitlines()) if row}

    def worker_log(self, topology: str) -> str:
        logs = self.log_dir.glob(f"workers-artifacts/{topology}-[0-9]*/*/worker.log")
        return "".join(read_text(log) for log in sorted(logs))

    def daemon_log(self) -> str:
        return "".join(read_text(log) for log in sorted(self.log_dir.glob("*.*")))

    def daemon_processes(self) -> list[int]:
        return [daemon.pid for name, daemon in self._daemons.items() if name != "network"]

    def managers(self) -> list[int]:
        """The daemons other than ZooKeeper."""
        zookeeper = self._daemons.get("dev-zookeeper")
        return [pid for pid in self.daemon_processes() if not zookeeper or pid != zookeeper.pid]

    def worker_processes(self) -> list[int]:
        """The running workers and multilang children."""
        pids = []
        for worker in self.local_dir.glob("workers/*"):
            with contextlib.suppress(FileNotFoundError):  # the supervisor may be removing it
                pids += [int(file.name) for file in (worker / "pids").iterdir() if file.name.isdigit()]
        # A pid file can outlive its process, and the number may have gone to a stranger.
        return [pid for pid in pids if works_in(pid, self.directory)]

    def wait_for(self, what: str, probe: Callable[[], T | None], timeout: float = 90) -> T:
        """Like `system.wait_for`, but gives up at once if a daemon has died."""

        def probe_while_alive() -> T | None:
            self._check_daemons()
            return probe()

        return wait_for(f"{what} on {self.name}", probe_while_alive, timeout)

    def _check_daemons(self) -> None:
        for name, daemon in list(self._daemons.items()):
            if daemon.poll() is not None:
                self._on_daemon_exit(name, daemon.returncode)

    def _on_daemon_exit(self, name: str, status: int) -> None:
        raise HarnessError(f"{name} exited with status {status}:\n{self.daemon_log()[-4000:]}")

    def _write_settings(self) -> None:
        write_settings(self.conf_dir, self.settings)
        self.log_dir.mkdir(exist_ok=True)

    def _launch(self, name: str, command: Sequence[str | Path]) -> Path:
        """Starts a daemon in a process group of its own, and returns the file that takes its output."""
        output_path = self.log_dir / f"{name}.out"
        with output_path.open("wb") as output:
            self._daemons[name] = subprocess.Popen(
                [*self._command_prefix, *command],
                cwd=self.directory,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return output_path

    def _kill_everything(self) -> None:
        workers = self.worker_processes()
        while self._daemons:
            _, daemon = self._daemons.popitem()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
        for pid in workers:
            kill_and_wait(pid)


def write_settings(conf_dir: Path, settings: Settings) -> None:
    conf_dir.mkdir(parents=True, exist_ok=True)
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    (conf_dir / "storm.yaml").write_text("".join(lines), encoding="utf-8")


@contextlib.contextmanager
def running(cluster: AnyCluster) -> Iterator[AnyCluster]:
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
