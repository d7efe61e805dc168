"""The master's state outlasts a crash at any step of a change, and a full disk."""

import contextlib
import gzip
import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from deployment import RESOURCES
from harness.bora import DAEMON, BoraCluster
from harness.cluster import running
from harness.system import read_text, wait_for
from nimbus import Nimbus, RefusalError

CHANGES = {
    "submit": lambda nimbus: nimbus.submit("new", b"new jar"),
    "update a blob": lambda nimbus: nimbus.put_blob("data", b"new data"),
    "rebalance": lambda nimbus: nimbus(
        "rebalance", "old", (0, None, {"spout": 3}, None, '{"colour": "blue"}')
    ),
    "kill": lambda nimbus: nimbus("killTopologyWithOpts", "old", (0,)),
}
OLD = {"status": b"ACTIVE", "hint": 1, "colour": None, "jar": b"old jar"}
BEFORE = {"old": OLD, "data": b"old data"}
AFTER = {
    "submit": BEFORE | {"new": OLD | {"jar": b"new jar"}},
    "update a blob": BEFORE | {"data": b"new data"},
    "rebalance": BEFORE | {"old": OLD | {"hint": 3, "colour": "blue"}},
    "kill": {"data": b"old data"},
}


class Master(BoraCluster):
    """It has no slots, and so no workers. It starts promptly and stops by SIGKILL, hundreds of times."""

    def __init__(self, directory, environment=None, prefix=()):
        super().__init__(directory, {"supervisor.slots.ports": []}, environment)
        self._command_prefix = list(prefix)
        self.nimbus = Nimbus(self.port)

    def start(self):
        self.launch()
        wait_for("the daemon to listen", lambda: "listening on" in self.output(), poll_seconds=0.002)

    def stop(self):
        self._kill_everything()

    def output(self):
        return read_text(self.log_dir / f"{DAEMON}.out")

    def files(self):
        """The local directory, as the daemon sees it."""
        return Path(f"/proc/{self._daemons[DAEMON].pid}/root{self.local_dir}")

    def state(self):
        """All that is stored. No file may be left over."""
        state = {"data": self.nimbus.blob("data")}
        for summary in self.nimbus("getTopologySummaries"):
            topology_id = summary[1].decode()
            conf = json.loads(gzip.decompress(self.nimbus.blob(f"{topology_id}-stormconf.ser")))
            state[summary[2].decode()] = {
                "status": summary[7],
                "hint": self.nimbus("getUserTopology", topology_id)[1][b"spout"][2][3],
                "colour": conf.get("colour"),
                "jar": self.nimbus.blob(f"{topology_id}-stormjar.jar"),
            }
        assert len(list(self.files().glob("nimbus/blobs/*"))) == 3 * (len(state) - 1)
        assert len(list(self.files().glob("nimbus/blobstore/*"))) == 1
        return state

    def store_the_old(self):
        self.nimbus.submit("old", b"old jar")
        self.nimbus.put_blob("data", b"old data")


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "crash.so"
    flags = ["-std=c17", "-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, "-o", library, RESOURCES / "crash.c"], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A local directory that holds BEFORE."""
    with running(Master(tmp_path_factory.mktemp("stored"))) as master:
        master.store_the_old()
        assert master.state() == BEFORE
    return master.local_dir


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_whole_or_absent_after_a_crash_at_any_step(change, stored, shim, tmp_path):
    outcomes = []
    for step in itertools.count(1):
        directory, answered = tmp_path / str(step), False
        shutil.copytree(stored, directory / "local")
        doomed = Master(directory, shim | {"CRASH_AT_STEP": str(step)})
        with running(doomed), contextlib.suppress(ConnectionError):
            CHANGES[change](doomed.nimbus)
            answered = True
        with running(Master(directory)) as master:
            outcomes.append(master.state())
            assert not list(master.files().glob("nimbus/*inbox/*"))
        if answered:
            break
    n_absent = outcomes.count(BEFORE)
    assert outcomes == [BEFORE] * n_absent + [AFTER[change]] * (len(outcomes) - n_absent)
    assert 0 < n_absent < len(outcomes) - 1


@pytest.mark.parametrize("change", ["submit", "update a blob", "rebalance"])
def test_files_and_their_names_are_on_disk_before_the_record_is_written(change, stored, shim, tmp_path):
    """What SIGKILL cannot show, and a power cut would."""
    shutil.copytree(stored, tmp_path / "local")
    with running(Master(tmp_path, shim)) as master:
        CHANGES[change](master.nimbus)
    unsynced, n_names = set(), 0
    for action, path in re.findall(r"^step: (write|name|sync) (.*)", master.output(), re.MULTILINE):
        if action == "sync":
            unsynced.discard(path)
        elif action == "name":
            unsynced.add(str(Path(path).parent))
            n_names += 1
        elif not path.endswith("-shm"):  # SQLite rebuilds that one
            assert "bora.db" not in path or unsynced <= {path}
            unsynced.add(path)
    assert n_names > 0
    assert not unsynced


def fill(ballast, room):
    """Makes the file take all of its disk but `room` bytes."""
    ballast.write_bytes(b"")
    ballast.write_bytes(bytes(shutil.disk_usage(ballast).free - room))


def test_a_full_disk_refuses_changes_and_loses_nothing(tmp_path):
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=2m small "$0" && exec "$@"',
    ]
    (tmp_path / "local").mkdir()
    prefix = [*mount, tmp_path / "local"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this system allows no private mount")

    with running(Master(tmp_path, prefix=prefix)) as master:
        master.store_the_old()
        ballast = master.files() / "ballast"
        for room in itertools.count(0, 4096):
            fill(ballast, room)
            try:
                CHANGES["submit"](master.nimbus)
                break
            except RefusalError as refusal:
                message = str(refusal)
            assert "free some space" in message
            assert master.state() == BEFORE
        assert room > 0
        assert master.state() == AFTER["submit"]

        fill(ballast, 0)
        for change in ("update a blob", "rebalance"):
            with pytest.raises(RefusalError, match="free some space"):
                CHANGES[change](master.nimbus)
            assert master.state() == AFTER["submit"]
        CHANGES["kill"](master.nimbus)
        assert "old" not in master.state()
        for removal in (("killTopologyWithOpts", "new", (0,)), ("deleteBlob", "data")):
            fill(ballast, 0)
            master.nimbus(*removal)
        assert master.nimbus("listBlobs", "")[1] == []

        ballast.unlink()
        master.store_the_old()
        assert master.state() == BEFORE
