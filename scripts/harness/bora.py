"""A private `bora up`."""

import time
from collections.abc import Sequence

from harness.cluster import Cluster
from harness.paths import BORA
from harness.system import HarnessError, is_running, kill_and_wait, read_text, wait_for

DAEMON = "bora"


class BoraCluster(Cluster):
    name = "Bora"
    arguments: Sequence[str] = ()

    def start(self) -> None:
        self.launch()
        output = self.log_dir / f"{DAEMON}.out"
        self.wait_for("the daemon to listen", lambda: "listening on" in read_text(output))

    def launch(self) -> float:
        """Starts the daemon without waiting for it, and returns when, by `time.monotonic`."""
        if not BORA.is_file():
            raise HarnessError(f"{BORA} is missing: run scripts/setup")
        self._write_settings()
        launched = time.monotonic()
        self._launch(DAEMON, [BORA, "up", *self.arguments])
        return launched

    def crash(self) -> None:
        """Kills the daemon with SIGKILL, and leaves its workers running."""
        daemon = self._daemons.pop(DAEMON)
        daemon.kill()
        daemon.wait()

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
