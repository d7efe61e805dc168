"""What the REST API changes, and what it refuses to."""

import time

import pytest

from harness.cluster import running
from harness.web import Web, escape
from rest_specimen import API, BOLT, SPOUT, refusal, specimen

DEBUG = {"namedLoggerLevels": {"ROOT": {"target_level": "DEBUG", "timeout": 600}}}
ACTIONS = ["activate", "deactivate", "kill/0", "rebalance/0", "debug/enable/5", "component/c/debug/enable/5"]


@pytest.fixture(scope="module")
def topology(bora):
    with specimen(bora, "act <é> 5%+") as submitted:
        yield submitted


def succeeds(topology, rest, operation, body=None):
    outcome = {"topologyOperation": operation, "topologyId": topology.id, "status": "success"}
    assert topology.post(rest, body) == outcome


def levels(logger, **entry):
    return {"namedLoggerLevels": {logger: entry}}


def test_deactivating_and_activating(topology):
    for operation, status in (("deactivate", "INACTIVE"), ("activate", "ACTIVE")):
        succeeds(topology, f"/{operation}", operation)
        assert topology.get()["status"] == topology.component(SPOUT)["topologyStatus"] == status


def test_rebalancing_with_and_without_options(topology):
    def settles_with(n_executors):
        def has_settled():
            page = topology.get()
            return (page["status"], page["bolts"][0]["executors"]) == ("ACTIVE", n_executors)

        topology.cluster.wait_for(f"{n_executors} executors", has_settled)

    as_in_storms_manual = {"rebalanceOptions": {"numWorkers": 1, "executors": {BOLT: "2"}}, "callback": "f"}
    for body, n_executors in ((as_in_storms_manual, 2), ({"executors": {BOLT: 1}}, 1), (None, 1)):
        succeeds(topology, "/rebalance/0", "rebalance", body)
        settles_with(n_executors)


def test_log_levels_are_set_and_reset(topology):
    assert topology.get("/logconfig") == {"namedLoggerLevels": {}}
    before = time.time()
    root = topology.post("/logconfig", DEBUG)["namedLoggerLevels"]["ROOT"]
    assert int(before) <= root.pop("timeout_epoch") / 1000 - 600 <= time.time()
    assert root == {"target_level": "DEBUG", "reset_level": None, "timeout": 600}

    topology.post("/logconfig", levels('<a "b">', target_level="warn"))
    lasting = levels('<a "b">', target_level="WARN", reset_level=None, timeout=0, timeout_epoch=0)
    assert topology.post("/logconfig", levels("ROOT", target_level=None, timeout=0)) == lasting
    assert topology.get("/logconfig") == lasting
    topology.post("/logconfig", levels('<a "b">', target_level=None))


def test_the_event_log_is_switched(bora):
    def switch(page):
        return page["debug"], page["samplingPct"]

    with specimen(bora, "switched", {"topology.eventlogger.executors": 1}) as topology:
        succeeds(topology, "/debug/enable/30", "debug/enable")
        succeeds(topology, f"/component/{escape(BOLT)}/debug/enable/20", "debug/enable")
        assert (switch(topology.get()), switch(topology.component(BOLT))) == ((True, 30), (True, 20))
        succeeds(topology, "/debug/disable/0", "debug/disable")
        assert switch(topology.get()) == (False, 10)
        [worker] = topology.get()["workers"]
        assert topology.component(BOLT)["eventLogLink"] == worker["workerLogLink"].replace(
            "worker.", "events."
        )


def test_killing_waits_as_long_as_it_is_told(bora):
    with specimen(bora, "killed") as topology:
        assert topology.get("/lag") == {}
        succeeds(topology, "/kill/600", "kill")
        assert topology.get()["status"] == "KILLED"
        succeeds(topology, "/kill/0", "kill")
        bora.wait_for("its removal", lambda: topology.web.request("GET", topology.path).status == 404)
        assert topology.id in topology.web.get(f"{API}/history/summary")["topo-history"]


@pytest.mark.parametrize(
    ("rest", "body", "words"),
    [
        ("kill/soon", None, "the wait is 'soon': give a whole number of seconds"),
        ("kill/-1", None, "0 or more"),
        ("rebalance/4294967296", None, "give a whole number of seconds"),
        ("rebalance/0", b"{", 'send nothing, or {"rebalanceOptions"'),
        ("rebalance/0", {"rebalanceOptions": [1]}, "the body has no options"),
        ("rebalance/0", {"num_workers": 2}, "'num_workers' is not an option"),
        ("rebalance/0", {"numWorkers": 0}, "'numWorkers' is 0: give a whole number, 1 or more"),
        ("rebalance/0", {"executors": 3}, "'executors' is not an object"),
        ("rebalance/0", {"executors": {BOLT: 1.5}}, f"'{BOLT}' is 1.5"),
        ("rebalance/0", {"executors": {BOLT: None}}, f"'{BOLT}' is null"),
        ("rebalance/0", {"executors": {"<none>": 1}}, "<none>"),
        ("debug/on/10", None, "give enable or disable"),
        ("debug/enable/101", None, "from 0 to 100"),
        ("logconfig", None, 'send {"namedLoggerLevels"'),
        ("logconfig", {"namedLoggerLevels": {"ROOT": "DEBUG"}}, "'ROOT' has no target_level"),
        ("logconfig", levels("ROOT", target_level="LOUD"), "'LOUD' is not a log level"),
        ("logconfig", levels("ROOT", target_level=["INFO"]), "is not a log level"),
        ("logconfig", levels("ROOT", target_level="INFO", timeout=-1), "'timeout' is -1"),
    ],
)
def test_a_bad_order_is_refused_with_a_remedy(topology, rest, body, words):
    status, text = refusal(topology.web, "POST", f"{topology.path}/{rest}", body)
    assert (status, words in text) == (400, True), text
    assert (topology.get()["status"], topology.get("/logconfig")["namedLoggerLevels"]) == ("ACTIVE", {})


def test_only_a_post_to_a_topologys_id_acts(topology):
    for action in ACTIONS:
        assert refusal(topology.web, "GET", f"{topology.path}/{action}")[0] == 405
        assert refusal(topology.web, "POST", f"{API}/topology/{escape(topology.name)}/{action}")[0] == 404
    assert refusal(topology.web, "POST", f"{API}/topology/gone/logconfig", DEBUG)[0] == 404
    assert topology.get()["status"] == "ACTIVE"


def test_actions_can_be_turned_off(new_bora):
    cluster = new_bora()
    cluster.settings["ui.actions.enabled"] = False
    with running(cluster):
        web = Web.of(cluster)
        for action in [*ACTIONS, "logconfig"]:
            assert refusal(web, "POST", f"{API}/topology/any/{action}")[0] == 403
        assert web.get(f"{API}/topology/summary")["topologies"] == []
