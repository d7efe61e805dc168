"""Topologies that answer DRPC calls, and Storm's clients that make them."""

import contextlib
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from drpc import DrpcError, Line, execute, http_request
from harness.cluster import running, write_settings
from harness.drpc import drpc_daemon, serving_drpc
from harness.kills import workers_of
from harness.system import free_ports, read_text, wait_for

FAILED = ("FAILED_REQUEST", "Request failed")


@pytest.fixture(scope="module")
def deploy(deploy):
    """Also waits for the workers to end, or they could fetch the next test's requests."""

    @contextlib.contextmanager
    def submit(cluster, *arguments):
        with deploy(cluster, *arguments) as topology:
            yield topology
        cluster.wait_for("the workers to end", lambda: not workers_of(cluster, topology.name))

    return submit


def failure_of(cluster, function, arguments):
    with pytest.raises(DrpcError) as raised:
        execute(cluster, function, arguments)
    return raised.value.args


def assert_shouts(cluster):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: execute(cluster, "shout", f"call {n}"), range(40)))
    assert results == [f"CALL {n}" for n in range(40)]
    assert failure_of(cluster, "shout", "fail") == FAILED


def assert_tallies(cluster):
    def tally(text):
        counts = sorted(Counter(text.split()).items())
        return "{" + ", ".join(f"{word}={count}" for word, count in counts) + "}"

    texts = [" ".join(f"w{n * i % 23}" for i in range(n * n)) for n in range(1, 31)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: execute(cluster, "tally", text), texts)) == list(map(tally, texts))


@pytest.fixture(scope="class")
def served(cluster):
    with serving_drpc(cluster):
        yield cluster


@pytest.fixture(scope="class")
def plain(served, deploy):
    with deploy(served, "DrpcPlain") as topology:
        yield topology


@pytest.fixture(scope="class")
def linear(served, deploy):
    with deploy(served, "DrpcLinear"):
        yield served


class TestEitherRuntime:
    """Each with its own server. The class ends Storm's before other tests need its ports."""

    def test_a_spout_and_return_results_answer_many_callers(self, plain):
        assert_shouts(plain.cluster)

    def test_any_text_comes_back(self, plain):
        for text in ("", 'é \0 \U0001f329 "\n', "y" * 1_000_000):
            assert execute(plain.cluster, "shout", text) == text.upper()

    def test_storms_client_class(self, plain, jar):
        output = plain.cluster.storm("jar", jar, "e2e.DrpcCalls", "shout", "one", "fail", "two").stdout
        outcomes = [line for line in output.splitlines() if line.startswith("outcome: ")]
        assert outcomes == ["outcome: ONE", "outcome: FAILED_REQUEST Request failed", "outcome: TWO"]

    @pytest.mark.slow
    def test_storm_drpc_client(self, plain):
        output = plain.cluster.storm("drpc-client", "-f", "shout", "a b", "c").stdout
        assert 'shout "a b" => "A B"\nshout "c" => "C"\n' in output

    def test_bora_call(self, plain):
        cluster = plain.cluster
        assert cluster.bora("call", "shout", "a b").stdout == "A B\n"
        command = cluster.bora_command("call", "shout", "-")
        assert subprocess.check_output(command, input=b"a\0\n", env=cluster.environment) == b"A\0\n\n"
        failed = cluster.bora("call", "shout", "fail", check=False)
        assert (failed.returncode, failed.stdout, "Request failed" in failed.stderr) == (5, "", True)

    @pytest.mark.slow
    def test_a_result_over_the_limit_fails_its_call_alone(self, plain):
        if plain.cluster.name == "Storm":
            pytest.skip("Storm's worker at times blocks for good in that write")
        assert failure_of(plain.cluster, "shout", "huge") == FAILED
        assert_shouts(plain.cluster)

    def test_a_linear_topology_coordinates_its_batch_bolts(self, linear):
        assert_tallies(linear)

    @pytest.mark.parametrize("word", ["!split", "!count", "!finish"])
    def test_a_failure_in_any_step_fails_the_call(self, linear, word):
        assert failure_of(linear, "tally", word) == FAILED
        assert execute(linear, "tally", "b a b") == "{a=1, b=2}"


def test_bora_call_names_a_server_that_it_cannot_reach(bora):
    (closed,) = free_ports(1)
    result = bora.bora("call", "-c", f"drpc.port={closed}", "f", check=False)
    assert (result.returncode, f"127.0.0.1:{closed}" in result.stderr) == (3, True)


@pytest.mark.slow
def test_bora_up_needs_no_set_up_and_serves_across_workers_and_a_restart(new_bora, deploy):
    cluster = new_bora()
    del cluster.settings["drpc.servers"]
    with running(cluster), deploy(cluster, "DrpcLinear", {"topology.workers": 2}):
        assert_tallies(cluster)
        assert failure_of(cluster, "tally", "a !count") == FAILED
        with contextlib.closing(http_request(cluster, "GET", "/drpc/tally/a%20a")) as connection:
            assert connection.getresponse().read() == b"{a=2}"
        cluster.crash()
        cluster.start()
        assert cluster.bora("call", "tally", "b").stdout == "{b=1}\n"


@pytest.mark.slow
def test_a_dropped_tuple_fails_its_call_and_an_inactive_topology_leaves_calls_queued(bora, deploy):
    with deploy(bora, "DrpcPlain", {"topology.message.timeout.secs": 3}) as topology:
        assert failure_of(bora, "shout", "hold") == FAILED
        bora.bora("deactivate", topology.name)
        with Line(bora, bora.drpc_invocations_port) as thief:

            def is_left_queued():
                with Line(bora, bora.drpc_port) as line:
                    line.send("execute", "shout", "probe").socket.settimeout(0.5)
                    with contextlib.suppress(TimeoutError):
                        return not line.receive()
                    return thief("fetchRequest", "shout")[1] == b"probe"

            topology.wait_for("the spouts to stop fetching", is_left_queued)
        with Line(bora, bora.drpc_port) as line:
            line.send("execute", "shout", "later")
            bora.bora("activate", topology.name)
            assert line.receive() == b"LATER"


@contextlib.contextmanager
def in_foreground(cluster, jar, directory, *options):
    """`bora run` of the plain topology. Yields its process."""
    options = [word for option in (f"e2e.directory={directory}", *options) for word in ("-c", option)]
    command = cluster.bora_command("run", *options, jar, "e2e.Submit", "alone", "DrpcPlain")
    with (
        (directory / "run.out").open("w") as output,
        subprocess.Popen(command, env=cluster.environment, stdout=output, stderr=output) as run,
    ):
        try:
            yield run
        finally:
            run.terminate()


@pytest.mark.slow
def test_bora_run_serves_a_topology_that_needs_it(new_bora, jar, tmp_path):
    cluster = new_bora()
    del cluster.settings["drpc.servers"]
    write_settings(cluster.conf_dir, cluster.settings)
    with in_foreground(cluster, jar, tmp_path) as run:
        wait_for("the server", lambda: "drpc: serving on" in read_text(tmp_path / "run.out"))
        assert_shouts(cluster)
        with Line(cluster, cluster.drpc_port) as line:
            line.send("execute", "shout", "hold")
            wait_for("the request", lambda: "holding" in read_text(tmp_path / "journal.jsonl"))
            run.terminate()
            with pytest.raises(DrpcError, match="SERVER_SHUTDOWN"):
                line.receive()
        assert run.wait(60) == 0


@pytest.mark.slow
@pytest.mark.stock
def test_storms_workers_use_bora_drpc_through_its_restart(stock, deploy):
    with drpc_daemon(stock, "bora") as server, deploy(stock, "DrpcLinear"):
        assert_tallies(stock)
        assert failure_of(stock, "tally", "!count") == FAILED
        server.kill()
        server.start()
        assert_tallies(stock)


@pytest.mark.slow
@pytest.mark.stock
def test_boras_workers_use_storms_server(stock, jar, tmp_path):
    with drpc_daemon(stock, "storm"), in_foreground(stock, jar, tmp_path, "bora.drpc.enabled=false"):
        assert_shouts(stock)
