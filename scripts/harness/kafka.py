"""A private Kafka broker, from Kafka's own jars, and topics of numbers on it."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOBase
from pathlib import Path

from harness.cluster import Cluster
from harness.daemon import Daemon
from harness.jars import library
from harness.network import Place
from harness.paths import java_tool
from harness.system import HarnessError, free_ports

MAIN_SOURCE = Path(__file__).with_name("Broker.java")
JAVA_OPTIONS = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
PATIENCE_SECONDS = 300


class Kafka(Daemon):
    """It can be started once. Topologies reach it at `address`."""

    def __init__(self, directory: Path, place: Place | None = None) -> None:
        self.place = place or Place()
        host = self.place.address
        port, controller_port, self._control_port = free_ports(3)
        self.address = f"{host}:{port}"
        self._control: TextIOBase | None = None
        self._conf = directory.resolve() / "server.properties"
        self._options = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": directory.resolve() / "data",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{host}:{controller_port}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.quorum.voters": f"1@{host}:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "auto.create.topics.enable": "false",
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "broker.session.timeout.ms": PATIENCE_SECONDS * 1000,  # a busy machine must not get it fenced
        }
        java = [*self.place.prefix, java_tool("java"), *JAVA_OPTIONS, "-cp", library("kafka-broker") / "*"]
        arguments = [MAIN_SOURCE, self._conf, host, port, self._control_port]
        command = [str(word) for word in (*java, *arguments)]
        super().__init__("Kafka", command, [directory / "kafka.out"], "The broker is ready")

    def launch(self) -> None:
        self._conf.parent.mkdir(parents=True, exist_ok=True)
        self._conf.write_text("".join(f"{key}={value}\n" for key, value in self._options.items()))
        super().launch()

    def kill(self) -> None:
        super().kill()
        if self._control:
            with contextlib.suppress(OSError):
                self._control.close()

    def new_topic(self, name: str, partitions: int = 4) -> "Topic":
        self.ask("create", name, partitions)
        return Topic(self, name, partitions)

    def ask(self, *words: object) -> list[int]:
        """One of Broker.java's requests."""
        if not self._control:
            with self.place.connect(self.place.address, self._control_port, PATIENCE_SECONDS) as connection:
                self._control = connection.makefile("rw")
        print(*words, file=self._control, flush=True)
        if not (line := self._control.readline()):
            raise HarnessError(f"Kafka failed at {words}:\n{self.log()[-4000:]}")
        return [int(word) for word in line.split()]


@dataclass
class Topic:
    broker: Kafka
    name: str
    partitions: int
    appended: int = 0

    def append(self, count: int) -> None:
        """Adds the next numbers from 0 up, as text, to the partitions in turn. Each is its own key."""
        self.broker.ask("append", self.name, self.partitions, self.appended, self.appended + count)
        self.appended += count

    def committed(self, group: str) -> list[int]:
        """A group's offset in each partition, or 0 where it has none."""
        return self.broker.ask("committed", self.name, self.partitions, group)

    def read(self) -> list[int]:
        """Every record's value. Those of one partition are in order."""
        return self.broker.ask("read", self.name, self.partitions)


@contextlib.contextmanager
def kafka_beside(cluster: Cluster) -> Iterator[Kafka]:
    """A broker with no topics that the running cluster's workers can reach."""
    kafka = Kafka(Path(tempfile.mkdtemp(prefix="kafka-", dir=cluster.directory)), cluster.place)
    try:
        kafka.start()
        yield kafka
    finally:
        kafka.kill()
