"""A topology of raw shell components. Storm cannot run it: a child's direct emit ends a Storm worker."""

from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def topology(bora, deploy):
    with deploy(bora, "ShellOnly") as topology:
        topology.await_outcomes(12, "source")
        yield topology


def test_direct_emits_reach_the_chosen_tasks(topology):
    middle, last = [5, 6], [2, 3, 4]
    routes = sorted((r["values"][0], r["message"]["task"], r["task"]) for r in topology.records("received"))
    assert routes == [(n, middle[n % 2], last[n % 3]) for n in range(12)]
    assert topology.await_outcomes(12, "source") == (list(range(12)), [])


def test_no_jvm_is_started(topology):
    [start] = topology.records("start", "source")
    worker = Path(f"/proc/{start['worker']}")
    assert (worker / "exe").resolve().name == "bora-worker"
    assert "libjvm" not in (worker / "maps").read_text()
