"""`bora up` itself: its settings, its state, and clients that misbehave."""

import contextlib
import random
import socket
import struct
from pathlib import Path

import pytest

from harness.bora import BoraCluster
from harness.cluster import running
from harness.system import free_ports
from nimbus import BOOL, CALL, EXCEPTION, LIST, REPLY, STOP, STRING, STRUCT, call, field, message, string

QUESTION = call(b"isTopologyNameAllowed", field(STRING, 1) + string(b"unused") + bytes([STOP]))
ANSWER = string(message(REPLY, b"isTopologyNameAllowed", field(BOOL, 0) + bytes([True, STOP])))
HUGE = struct.pack("!i", 2**31 - 1)
MALFORMED = {
    "empty frame": string(b""),
    "negative frame size": struct.pack("!i", -1),
    "huge frame size": HUGE + b"x",
    "half a frame size": b"\0\0",
    "half a frame": QUESTION[:20],
    "another protocol": b"GET / HTTP/1.1\r\n\r\n",
    "wrong version": string(message(0x80020001, b"getClusterInfo", bytes([STOP]))),
    "a reply": ANSWER,
    "huge method name": string(struct.pack("!I", CALL) + HUGE),
    "no arguments": call(b"getTopologyInfo", b""),
    "missing argument": call(b"killTopologyWithOpts", bytes([STOP])),
    "missing topology": call(b"submitTopology", field(STRING, 1) + string(b"name") + bytes([STOP])),
    "wrong argument type": call(b"killTopology", field(BOOL, 1) + bytes([True, STOP])),
    "unknown field type": call(b"killTopology", field(99, 1)),
    "negative string size": call(b"killTopology", field(STRING, 1) + struct.pack("!i", -5)),
    "huge string": call(b"killTopology", field(STRING, 1) + HUGE),
    "huge list": call(b"getClusterInfo", field(LIST, 9) + bytes([STRUCT]) + HUGE),
    "deep nesting": call(b"getClusterInfo", field(STRUCT, 9) * 200_000),
    "invalid text": call(b"killTopology", field(STRING, 1) + string(b"\xff\0\xc0") + bytes([STOP])),
}


@pytest.fixture(scope="module")
def daemon(new_bora):
    with running(new_bora()) as cluster:
        yield cluster


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), timeout=30)


def ask(connection, request):
    connection.sendall(request)
    with connection.makefile("rb") as replies:
        (size,) = struct.unpack("!i", replies.read(4))
        return string(replies.read(size))


def assert_answers(daemon):
    with connect(daemon) as connection:
        assert ask(connection, QUESTION) == ANSWER


def send_and_drain(daemon, data):
    """Returns once the daemon is done with the connection. It may hang up at any point."""
    with connect(daemon) as connection:
        try:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(65536):
                pass
        except TimeoutError:
            raise
        except OSError:
            pass


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_frame_harms_nobody(daemon, name):
    send_and_drain(daemon, MALFORMED[name])
    assert_answers(daemon)


def test_corrupted_frames_harm_nobody(daemon):
    generator = random.Random(3)
    for _ in range(300):
        frame = bytearray(QUESTION)
        for _ in range(generator.randint(1, 4)):
            frame[generator.randrange(len(frame))] = generator.randrange(256)
        send_and_drain(daemon, frame)
    assert_answers(daemon)


def test_an_unknown_method_gets_an_exception_and_keeps_its_connection(daemon):
    with connect(daemon) as connection:
        assert ask(connection, call(b"noSuchMethod", bytes([STOP])))[4:8] == struct.pack("!I", EXCEPTION)
        assert ask(connection, QUESTION) == ANSWER


def test_idle_and_stalled_clients_block_nobody(daemon):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(daemon)) for _ in range(100)]
        for client in clients[::2]:
            client.sendall(QUESTION[:10])
        assert_answers(daemon)
        assert "No topologies running" in daemon.storm("list").stdout
        assert ask(clients[0], QUESTION[10:]) == ANSWER


def test_it_listens_on_loopback_only(daemon):
    listening, loopback = "0A", {"0100007F", "00000000000000000000000001000000"}
    tables = [table for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if table.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    addresses = {
        row[1].split(":")[0] for row in rows if row[3] == listening and row[1].endswith(f":{daemon.port:04X}")
    }
    assert addresses
    assert addresses <= loopback


def test_a_command_line_setting_overrides_the_file(tmp_path):
    cluster = BoraCluster(tmp_path)
    cluster.port = next(port for port in free_ports(2) if port != cluster.settings["nimbus.thrift.port"])
    cluster.arguments = ["-c", f"nimbus.thrift.port={cluster.port}"]
    with running(cluster):
        assert_answers(cluster)


@pytest.mark.slow
def test_topologies_outlast_a_restart(new_bora, deploy):
    with running(new_bora()) as bora, deploy(bora, "Restarts") as topology:
        topology.await_outcomes(5, "source")
        topology_id = bora.topologies()[topology.name][4]
        bora.stop()
        bora.start()
        status, _tasks, _workers, _uptime, restored_id, *_ = bora.topologies()[topology.name]
        assert (status, restored_id) == ("ACTIVE", topology_id)
        assert topology.await_outcomes(10, "source") == (sorted([0, 1, 2, 3, 4] * 2), [])
