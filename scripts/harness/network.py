"""Several hosts on one machine: network namespaces where the system allows them, else loopback addresses."""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from harness.system import HarnessError

# Set to "loopback" to do without namespaces even where they are allowed.
CHOICE_VARIABLE = "HARNESS_NETWORK"

SUBNET = "192.0.2"  # reserved for examples, and never routed
HUB = 254
IP = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" exec ip -batch -']
SEND_A_SOCKET = """import socket
made = socket.socket()
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])"""


@dataclass(frozen=True)
class Place:
    """An address, and what to put before a command so that it runs there."""

    address: str = "127.0.0.1"
    prefix: Sequence[str] = ()

    def connect(self, address: str, port: int, timeout: float = 30) -> socket.socket:
        """A TCP connection from this place, for this process to use."""
        connection = self._new_socket()
        try:
            connection.settimeout(timeout)
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection

    def _new_socket(self) -> socket.socket:
        if not self.prefix:
            return socket.socket()
        # A socket stays in the namespace in which it was made, whoever holds it.
        ours, theirs = socket.socketpair()
        with ours, theirs:
            subprocess.run(
                [*self.prefix, sys.executable, "-SI", "-c", SEND_A_SOCKET], stdin=theirs.fileno(), check=True
            )
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


class Network:
    """Hosts that are only addresses of the loopback interface. They share ports and cannot be cut off."""

    is_private = False

    def __init__(self, hosts: int) -> None:
        self.hub = Place()  # where ZooKeeper and the clients are
        self.hosts = [Place(f"127.0.0.{2 + index}") for index in range(hosts)]

    def partition(self, host: Place) -> None:
        """Drops every packet to and from the host, with no answer."""
        raise HarnessError("a partition needs network namespaces")

    def separate(self, *hosts: Place) -> None:
        """Drops the packets between these hosts. Each still reaches the hub and the other hosts."""
        raise HarnessError("a partition needs network namespaces")

    def heal(self, *hosts: Place) -> None:
        """Undoes `partition` and `separate`."""

    def close(self) -> None:
        pass


class PrivateNetwork(Network):
    """A namespace for each host, joined to a bridge in the hub's. Nothing touches the machine's own network.

    The namespaces have no names. Each is held by a process that ends with this one.
    """

    is_private = True

    def __init__(self, hosts: int) -> None:
        self._holders: list[subprocess.Popen[bytes]] = []
        self._numbers = [*range(1, hosts + 1), HUB]
        try:
            self.hub = self._add_place(HUB, ["unshare", "--net", *_unless_root("--map-root-user")])
            self._configure(self.hub, HUB, "link add name eth0 type bridge")
            self.hosts = [self._add_host(number) for number in self._numbers[:-1]]
        except BaseException:
            self.close()
            raise

    def partition(self, host: Place) -> None:
        _ip(self.hub, f"link set dev {_cable(host)} nomaster")

    def separate(self, *hosts: Place) -> None:
        _ip(self.hub, *(f"link set dev {_cable(host)} type bridge_slave isolated on" for host in hosts))

    def heal(self, *hosts: Place) -> None:
        for cable in map(_cable, hosts):
            _ip(
                self.hub,
                f"link set dev {cable} master eth0",
                f"link set dev {cable} type bridge_slave isolated off",
            )

    def close(self) -> None:
        while self._holders:
            with self._holders.pop() as holder:
                holder.kill()

    def _add_place(self, number: int, unshare: Sequence[str]) -> Place:
        pipe = subprocess.PIPE
        command = [*unshare, "sh", "-c", "echo ready && exec cat"]
        holder = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True
        )
        self._holders.append(holder)
        assert holder.stdout
        if (answer := holder.stdout.readline()) != b"ready\n":
            raise HarnessError(f"cannot make a network namespace: {answer.decode(errors='replace')}")
        enter = [
            "nsenter",
            f"--target={holder.pid}",
            "--net",
            *_unless_root("--user", "--preserve-credentials"),
        ]
        return Place(f"{SUBNET}.{number}", enter)

    def _add_host(self, number: int) -> Place:
        host = self._add_place(number, [*self.hub.prefix, "unshare", "--net"])
        _ip(
            self.hub,
            f"link add name {_cable(host)} type veth peer name eth0 netns {self._holders[-1].pid}",
            f"link set dev {_cable(host)} master eth0 up",
        )
        self._configure(host, number)
        return host

    def _configure(self, place: Place, number: int, *first: str) -> None:
        # Neighbours are fixed, since a failed ARP request would tell a sender about a partition.
        neighbours = [other for other in self._numbers if other != number]
        _ip(
            place,
            *first,
            "link set dev lo up",
            f"link set dev eth0 address {_mac(number)} up",
            f"address add {place.address}/24 dev eth0",
            *(f"neighbour add {SUBNET}.{other} lladdr {_mac(other)} dev eth0" for other in neighbours),
        )


def open_network(hosts: int, loopback: bool = False) -> Network:
    if loopback or os.environ.get(CHOICE_VARIABLE) == "loopback":
        return Network(hosts)
    try:
        return PrivateNetwork(hosts)
    except (HarnessError, FileNotFoundError):
        return Network(hosts)


def _unless_root(*options: str) -> Sequence[str]:
    return options if os.geteuid() else ()


def _cable(host: Place) -> str:
    return f"host{host.address.rpartition('.')[2]}"


def _mac(number: int) -> str:
    return f"02:00:00:00:00:{number:02x}"


def _ip(place: Place, *commands: str) -> None:
    script = "".join(f"{command}\n" for command in commands)
    result = subprocess.run([*place.prefix, *IP], input=script, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise HarnessError(f"ip failed at {place.address}: {result.stderr}")
