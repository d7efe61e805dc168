"""A private Redis server: Debian's."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

from harness.cluster import Cluster
from harness.daemon import Daemon
from harness.network import Place
from harness.system import HarnessError, free_ports

SERVER = "redis-server"

Reply = bytes | int | list["Reply"] | None


class Redis(Daemon):
    """It keeps nothing on disk. Topologies reach it at `place.address` and `port`."""

    def __init__(self, directory: Path, place: Place | None = None) -> None:
        self.place = place or Place()
        self.port = free_ports(1)[0]
        options = ["--bind", self.place.address, "--port", str(self.port), "--save", ""]
        command = [*self.place.prefix, SERVER, *options]
        super().__init__("Redis", command, [directory / "redis.out"], "Ready to accept connections")

    def launch(self) -> None:
        if not shutil.which(SERVER):
            raise HarnessError(f"{SERVER} is missing: run scripts/setup --test")
        super().launch()

    def call(self, *words: str | bytes) -> Reply:
        """Runs one command, such as `call("GET", "key")`."""
        encoded = [word.encode() if isinstance(word, str) else word for word in words]
        request = b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in encoded)
        with self.place.connect(self.place.address, self.port) as connection:
            connection.sendall(request)
            with connection.makefile("rb") as replies:
                return _read_reply(replies)


def _read_reply(replies: BufferedIOBase) -> Reply:
    line = replies.readline().removesuffix(b"\r\n")
    match line[:1], line[1:]:
        case b"+", text:
            return text
        case b":", number:
            return int(number)
        case ((b"$" | b"*"), b"-1"):
            return None
        case b"$", length:
            return replies.read(int(length) + 2)[:-2]
        case b"*", count:
            return [_read_reply(replies) for _ in range(int(count))]
    raise HarnessError(f"Redis answered {line!r}")


@contextlib.contextmanager
def redis_beside(cluster: Cluster) -> Iterator[Redis]:
    """An empty Redis that the running cluster's workers can reach."""
    redis = Redis(Path(tempfile.mkdtemp(prefix="redis-", dir=cluster.directory)), cluster.place)
    try:
        redis.start()
        yield redis
    finally:
        redis.kill()
