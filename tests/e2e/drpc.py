"""A DRPC caller, and a topology's side of DRPC, that need no JVM."""

import http.client

from nimbus import EXCEPTION, I32, STRING, STRUCT, RefusalError, call, decode, encode

TYPES = ["INTERNAL_ERROR", "SERVER_SHUTDOWN", "SERVER_TIMEOUT", "FAILED_REQUEST"]


class DrpcError(Exception):
    """A DRPCExecutionException. Its `args` are the name of its type, or None, and its message."""


class Line:
    """A Thrift connection. Sending and receiving are apart, so that one thread can play every part."""

    def __init__(self, cluster, port):
        self.socket = cluster.place.connect("127.0.0.1", port, timeout=90)
        self.replies = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.replies.close()
        self.socket.close()

    def send(self, method, *arguments):
        self.socket.sendall(call(method.encode(), encode(arguments)[1]))
        return self

    def receive(self):
        if len(self.replies.read(4)) < 4:
            raise ConnectionResetError("the DRPC server hung up")
        kind = int.from_bytes(self.replies.read(4), "big")
        decode(STRING, self.replies), decode(I32, self.replies)  # the method and the sequence number
        result = decode(STRUCT, self.replies)
        if kind == EXCEPTION:
            raise RefusalError(result[1].decode())
        if failure := result.get(1):
            raise DrpcError(TYPES[failure[2]] if 2 in failure else None, failure[1].decode())
        return result.get(0)

    def __call__(self, method, *arguments):
        return self.send(method, *arguments).receive()


def execute(cluster, function, arguments=""):
    """Returns the result as text. The call waits for a topology that is still starting."""
    with Line(cluster, cluster.drpc_port) as line:
        return line("execute", function, arguments).decode()


def http_request(cluster, method, path, body=None, headers=None):
    """Sends it, and returns the connection for its `getresponse`."""
    connection = http.client.HTTPConnection("127.0.0.1", cluster.drpc_http_port)
    connection.sock = cluster.place.connect("127.0.0.1", cluster.drpc_http_port, timeout=90)
    connection.request(method, path, body, headers or {})
    return connection
