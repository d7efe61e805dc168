"""A server process that can be killed, stopped and started again."""

import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.system import HarnessError, read_text, wait_for


class Daemon:
    """Signals go to the daemon alone, and never to the workers that it has started."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        logs: Sequence[Path],
        ready_phrase: str = "",
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """The first of `logs` takes its output, and it runs in that file's directory."""
        self.name = name
        self.command = list(command)
        self._logs = logs
        self._ready_phrase = ready_phrase
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._earlier_lengths = [0] * len(logs)

    @property
    def pid(self) -> int:
        return self._running().pid

    @property
    def is_started(self) -> bool:
        return self._process is not None

    def launch(self) -> None:
        """Starts it without waiting for it."""
        if self._process:
            raise HarnessError(f"{self.name} is already started")
        self._earlier_lengths = [len(read_text(log)) for log in self._logs]
        directory = self._logs[0].parent
        directory.mkdir(parents=True, exist_ok=True)
        with self._logs[0].open("ab") as output:
            self._process = subprocess.Popen(
                self.command,
                cwd=directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def is_ready(self) -> bool:
        return self._ready_phrase in self.log()

    def await_ready(self) -> None:
        def is_ready() -> bool:
            self.check()
            return self.is_ready()

        wait_for(f"{self.name} to start", is_ready)

    def start(self) -> None:
        self.launch()
        self.await_ready()

    def kill(self) -> None:
        """SIGKILL. Does nothing unless it is started."""
        if self._process:
            self._process.kill()
            self.await_exit()

    def terminate(self) -> int:
        """SIGTERM. Returns the exit status."""
        self._running().terminate()
        return self.await_exit()

    def await_exit(self) -> int:
        process = self._running()
        wait_for(f"{self.name} to exit", lambda: process.poll() is not None, poll_seconds=0.005)
        self._process = None
        return process.returncode

    def pause(self) -> None:
        self._running().send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._running().send_signal(signal.SIGCONT)

    def log(self) -> str:
        """What it has logged since it was last launched."""
        lengths = zip(self._logs, self._earlier_lengths, strict=True)
        return "".join(read_text(log)[earlier:] for log, earlier in lengths)

    def has_died(self) -> bool:
        """Whether it has ended of its own accord."""
        return self._process is not None and self._process.poll() is not None

    def check(self) -> None:
        if self.has_died():
            status = self._running().returncode
            raise HarnessError(f"{self.name} exited with status {status}:\n{self.log()[-4000:]}")

    def _running(self) -> subprocess.Popen[bytes]:
        if not self._process:
            raise HarnessError(f"{self.name} is not started")
        return self._process
