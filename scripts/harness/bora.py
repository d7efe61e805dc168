"""A private `bora up`."""

from collections.abc import Sequence

from harness.cluster import Cluster
from harness.paths import BORA
from harness.system import HarnessError, is_running, kill_and_wait, read_text, wait_for

DAEMON = "bora"


class BoraCluster(Cluster):
    name = "Bora"
    arguments: Sequence[str] = ()

    def start(self) -> None:
        if not BORA.is_file():
            raise HarnessError(f"{BORA} is missing: run scripts/setup")
        self._write_settings()
        output = self._launch(DAEMON, [BORA, "up", *self.arguments])
        self.wait_for("the daemon to listen", lambda: "listening on" in read_text(output))

    def stop(self) -> None:
        """Raises an error unless SIGTERM alone ends the daemon, its workers and their children."""
        processes = self.worker_processes()
        try:
            if daemon := self._daemons.get(DAEMON):
                daemon.terminate()
                wait_for("bora up to exit on SIGTERM", lambda: daemon.poll() is not None, timeout=30)
                wait_for("its workers to end", lambda: not any(map(is_running, processes)), timeout=10)
        finally:
            self._kill_everything()
            for pid in filter(is_running, processes):
                kill_and_wait(pid)
