"""A finite topology with awkward names, which needs no JVM, for tests of the REST API."""

import contextlib
import io
import json
import zipfile

from deployment import DEFAULT_CONF, RESOURCES
from harness.web import Web, escape
from nimbus import Nimbus

API = "/api/v1"
SPOUT = 'in/put "1" é'
BOLT = "<b>50%+%41?#&"
STREAM = "2nd <ü>/s.t-r"
ERROR = '<script>alert("é")</script> & ' + "🌩" * 200
KAFKA = {"config.topics": "t", "config.groupid": "g", "config.bootstrap.servers": "b"}


def archive():
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as jar:
        for script in ("sorting.py", "wire.py", "journal.py"):
            jar.write(RESOURCES / script, f"resources/{script}")
    return contents.getvalue()


def component(inputs, stream, conf):
    return (None, ("python3", "sorting.py")), (inputs, {stream: (["n"], False)}, 1, json.dumps(conf))


class Specimen:
    """The spout emits 10 numbers to the bolt's two tasks, which fail two of them and emit the others."""

    def __init__(self, cluster, nimbus, web, name, conf=None):
        self.cluster, self.nimbus, self.web, self.name = cluster, nimbus, web, name
        directory = cluster.directory / f"journal of {name}"
        directory.mkdir()
        own = {"e2e.directory": str(directory), "e2e.stream": STREAM, "e2e.error": ERROR}
        demand = {
            "topology.component.resources.onheap.memory.mb": 100,
            "topology.component.resources.offheap.memory.mb": 20.5,
            "topology.component.cpu.pcore.percent": 25,
        }
        spouts = {SPOUT: component({}, STREAM, KAFKA)}
        bolts = {BOLT: component({(SPOUT, STREAM): (["n"],)}, "default", demand | {"topology.tasks": 2})}
        location = nimbus("beginFileUpload")
        nimbus("uploadChunk", location, archive())
        nimbus("finishFileUpload", location)
        settings = DEFAULT_CONF | own | {"topology.max.spout.pending": 1} | (conf or {})
        nimbus("submitTopology", name, location, json.dumps(settings), (spouts, bolts, {}))
        self.id = nimbus("getTopologySummaryByName", name)[1].decode()
        self.path = f"{API}/topology/{escape(self.id)}"

    def get(self, rest=""):
        return self.web.get(self.path + rest)

    def post(self, rest, body=None):
        return self.web.post(self.path + rest, body)

    def component(self, name, query=""):
        return self.get(f"/component/{escape(name)}{query}")

    def await_end(self):
        def has_ended():
            page = self.get()
            counts = [(row["acked"], row["failed"]) for row in page["spouts"] + page["bolts"]]
            return counts == [(8, 2), (8, 2)] and len(self.component(BOLT)["componentErrors"]) == 2

        self.cluster.wait_for("the last outcome and both errors", has_ended)
        return self


@contextlib.contextmanager
def specimen(cluster, name, conf=None):
    """On `bora up`."""
    topology = Specimen(cluster, Nimbus(cluster.port), Web.of(cluster), name, conf)
    try:
        yield topology.await_end()
    finally:
        topology.web.request("POST", f"{topology.path}/kill/0")  # the test may have killed it


def refusal(web, method, path, body=None):
    """The status and the message, of an error that must have Storm's form."""
    response = web.request(method, path, body)
    error = response.json()
    assert error.keys() == {"error", "errorMessage"}
    assert error["error"].startswith(f"{response.status} ")
    return response.status, error["errorMessage"]
