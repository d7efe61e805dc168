"""An HTTP client for the ports of a private cluster's daemons."""

import contextlib
import http.client
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from harness.cluster import Cluster
from harness.multi import MultiCluster
from harness.network import Place
from harness.system import HarnessError


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)

    def checked(self) -> "Response":
        if self.status != http.HTTPStatus.OK:
            raise HarnessError(f"HTTP status {self.status}: {self.text}")
        return self


def escape(segment: str) -> str:
    """Anyone's text as one segment of a path, or as a parameter's value."""
    return quote(segment, safe="")


@dataclass(frozen=True)
class Web:
    port: int
    address: str = "127.0.0.1"
    place: Place = Place()  # noqa: RUF009 - it is frozen

    @classmethod
    def of(cls, cluster: Cluster, host: int = 0) -> "Web":
        """The ui.port of `bora up`, or of the master on one of several hosts."""
        if isinstance(cluster, MultiCluster):
            return cls(cluster.ui_port, cluster.network.hosts[host].address, cluster.network.hub)
        return cls(cluster.ui_port, place=cluster.place)

    @property
    def url(self) -> str:
        return f"http://{self.address}:{self.port}"

    def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        """Whatever the status. A body that is not bytes is sent as JSON."""
        headers = dict(headers or {})
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        with contextlib.closing(http.client.HTTPConnection(self.address, self.port)) as connection:
            connection.sock = self.place.connect(self.address, self.port)
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def get(self, path: str) -> Any:
        """The JSON of a request that must succeed, as with `post`."""
        return self.request("GET", path).checked().json()

    def post(self, path: str, body: object = None) -> Any:
        return self.request("POST", path, body).checked().json()
