"""A submitted scenario, seen through the journal that its components write."""

import contextlib
import json
from pathlib import Path

from harness.system import HarnessError, read_text

RESOURCES = Path(__file__).parent / "resources"
VECTORS = Path(__file__).parents[1] / "vectors" / "fields-hash.jsonl"

# A time-out must never be what fails a tuple, unless a test asks for it.
DEFAULT_CONF = {"topology.message.timeout.secs": 600}
PATIENCE_SECONDS = 60


class Deployment:
    def __init__(self, cluster, name, directory):
        self.cluster = cluster
        self.name = name
        self.directory = directory

    def journal(self):
        *lines, _unfinished = read_text(self.directory / "journal.jsonl").split("\n")
        return [json.loads(line) for line in lines]

    def records(self, kind, component=None):
        return [r for r in self.journal() if r["kind"] == kind and component in (None, r.get("component"))]

    def wait_for(self, what, probe):
        try:
            return self.cluster.wait_for(what, probe, PATIENCE_SECONDS)
        except HarnessError as error:
            raise AssertionError(f"{error}\nEnd of the worker's log:\n{self.log()[-5000:]}") from None

    def await_records(self, count, kind, component=None):
        """Returns all matching records, once there are at least `count`."""
        what = f"{count} {kind!r} records from {component or 'any component'}"
        self.wait_for(what, lambda: len(self.records(kind, component)) >= count)
        return self.records(kind, component)

    def await_outcomes(self, count, spout):
        """Returns the acked ids and the failed ids, once the spout has heard of `count` tuples."""

        def outcomes():
            return [[record["id"] for record in self.records(kind, spout)] for kind in ("ack", "fail")]

        self.wait_for(f"{count} acks or fails at {spout}", lambda: sum(map(len, outcomes())) >= count)
        return tuple(sorted(ids, key=_numbers_then_text) for ids in outcomes())

    def values(self, component):
        """What a sink has received, in order."""
        return [record["values"] for record in self.records("received", component)]

    def tasks_of(self, worker):
        """The components of the tasks that have written to the journal from a worker, by task."""
        return {
            r["task"]: r["component"] for r in self.journal() if r.get("pid") == worker.pid and "task" in r
        }

    def raise_flag(self, flag):
        (self.directory / flag).touch()

    def log(self):
        return self.cluster.worker_log(self.name)

    def await_log_line(self, *phrases):
        def has_line():
            return any(all(phrase in line for phrase in phrases) for line in self.log().splitlines())

        self.wait_for(f"a log line with {phrases}", has_line)

    def await_error(self, component):
        """Returns the component's latest error, as `storm get-errors` shows it."""

        def latest():
            output = self.cluster.storm("get-errors", self.name).stdout
            return json.loads(output[output.index("{") :])["Comp-Errors"].get(component)

        return self.wait_for(f"an error from {component}", latest)


def _numbers_then_text(message_id):
    return (0, message_id) if isinstance(message_id, int) else (1, str(message_id))


@contextlib.contextmanager
def deployed(cluster, jar, directory, scenario, conf, options=()):
    name = directory.name
    conf = {**DEFAULT_CONF, "e2e.directory": str(directory), **conf}
    cluster.submit(jar, "e2e.Submit", name, scenario, *options, conf=conf)
    try:
        yield Deployment(cluster, name, directory)
    finally:
        cluster.bora("kill", name, "-w", "0", check=False)  # the test may have killed it
