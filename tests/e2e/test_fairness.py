"""Topologies that contend for one core."""

import os
import signal

import pytest

from commands import ask
from contest import WEIGHT, on_one_core, submit
from harness.kills import workers_of
from harness.sdk import vertex, write_topology
from harness.web import Web
from scrapes import Scrape, await_scrape

LIMIT = "bora_worker_limit_cores"
PACED = "bora_worker_paced_seconds_total"


def await_metrics(bora, what, condition):
    return await_scrape(bora, Web.of(bora), what, condition)


def await_pacing(bora, workers=1):
    """Until the light topology is at its share, has been held to it, and goes on working there."""

    def is_paced(scrape):
        limits = [limit for _, limit in scrape.find(LIMIT, topology="light") if limit > 0]
        return len(limits) == workers and sum(limits) < 0.3 and scrape.total(LIMIT, topology="heavy") == 0

    first = await_metrics(bora, "the light topology to be paced", is_paced)

    def has_grown(scrape, metric, amount):
        return scrape.total(metric, topology="light") > first.total(metric, topology="light") + amount

    return await_metrics(
        bora,
        "it to be held, and to go on",
        lambda scrape: (
            is_paced(scrape)
            and has_grown(scrape, PACED, 1)
            and has_grown(scrape, "bora_spout_acked_total", 400)
            and scrape.total("bora_worker_used_cores", topology="light") < 0.35
        ),
    )


def test_the_lighter_topology_is_paced_to_its_share_until_the_heavier_falls_idle(new_bora, burners, tmp_path):
    with on_one_core(new_bora()) as bora:
        submit(bora, burners, tmp_path, "light", {"topology.workers": 2}, executors=8)
        silencer = submit(bora, burners, tmp_path, "heavy", {WEIGHT: 3})
        scrape = await_pacing(bora, workers=2)
        assert scrape.by("topology", "bora_worker_fairness_weight") == {"light": 1, "heavy": 3}
        assert scrape.by("topology", "bora_worker_share_cores") == pytest.approx(
            {"light": 0.25, "heavy": 0.75}
        )
        assert scrape.total("bora_spout_failed_total") == 0

        def blame():
            status = ask(bora, "status", "light", check=False)
            return status if (status["bottleneck"] or {}).get("verdict") == "share" else None

        status = bora.wait_for("the share to be named as the limit", blame)
        [share] = status["shares"]
        assert (share["weight"], share["share"], share["cores"], share["rivals"]) == (1, 0.25, 1, 1)
        assert WEIGHT in status["bottleneck"]["remedy"]
        assert " of 1 cores, since others want theirs; at weight 1 its share is 0.25" in bora.daemon_log()

        silencer.touch()
        await_metrics(
            bora,
            "the unused share to be lent",
            lambda scrape: scrape.by("topology", LIMIT) == {"light": 0, "heavy": 0},
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", [{"suffix": ""}, {"bolt": "keyed-burner", "executors": 4}], ids=["multilang", "elastic"]
)
def test_any_component_is_paced_whichever_came_first(new_bora, burners, tmp_path, way):
    with on_one_core(new_bora()) as bora:
        submit(bora, burners, tmp_path, "heavy", {WEIGHT: 3}, executors=2)
        submit(bora, burners, tmp_path, "light", {}, **way)
        await_pacing(bora)
        rows = [line.split() for line in bora.bora("status", check=False).stdout.splitlines()]
        assert ["localhost", "heavy", "3", "0.75", "of", "1"] in [row[:6] for row in rows]


@pytest.mark.slow
def test_a_silent_supervisor_leaves_no_worker_paced_and_its_successor_takes_over(new_bora, burners, tmp_path):
    with on_one_core(new_bora()) as bora:
        submit(bora, burners, tmp_path, "light", {})
        submit(bora, burners, tmp_path, "heavy", {WEIGHT: 3})
        await_pacing(bora)
        workers = workers_of(bora, "light")
        [daemon] = bora.daemon_processes()
        os.kill(daemon, signal.SIGSTOP)
        try:
            bora.wait_for(
                "the limit to lapse", lambda: "no longer held to its share" in bora.worker_log("light")
            )
        finally:
            bora.crash()
        with on_one_core(bora):
            await_pacing(bora)
            assert workers_of(bora, "light") == workers


@pytest.mark.slow
def test_an_operator_can_turn_it_off(new_bora, burners, tmp_path):
    bora = new_bora()
    bora.settings["bora.supervisor.fairness"] = False
    with on_one_core(bora):
        submit(bora, burners, tmp_path, "light", {})
        submit(bora, burners, tmp_path, "heavy", {WEIGHT: 1000})
        await_metrics(
            bora,
            "both to have done seconds of work",
            lambda scrape: all(
                scrape.total("bora_spout_acked_total", topology=each) > 10000 for each in ("light", "heavy")
            ),
        )
        scrape = Scrape(Web.of(bora))
        assert (scrape.total(PACED), scrape.find("bora_worker_share_cores")) == (0, [])


@pytest.mark.parametrize("weight", [0, "heavy"])
def test_a_weight_that_makes_no_sense_is_refused(bora, burners, tmp_path, weight):
    spout = vertex("numbers", [f"{burners}.so", "numbers", "/"], ["number"])
    flux = write_topology(tmp_path / "weightless.yaml", [spout], [], [], {WEIGHT: weight})
    refusal = bora.bora("submit", flux, check=False)
    assert refusal.returncode != 0
    assert WEIGHT in refusal.stderr
    assert "a number from 0.01 to 1000" in refusal.stderr
