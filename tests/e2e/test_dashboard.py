"""The dashboard, in Chromium, against running topologies."""

import contextlib
import functools
import http.server
import itertools
import os
import re
import signal
import threading

import pytest
from playwright.sync_api import expect

from browser import chromium, opened
from commands import ask
from contest import WEIGHT, on_one_core, submit
from harness.cluster import running
from harness.monitor import Monitor, build_monitor
from harness.sdk import edge, vertex, write_topology
from harness.surge import Surge, build_surge
from harness.system import kill_and_wait
from harness.web import Web, escape
from shop import submitted, write_shop, write_wide

RATE = re.compile(r"[1-9][\d,.]*K?/s")
TIME = re.compile(r"\d (µs|ms|s)$")
SMALL_QUEUES = {"topology.executor.receive.buffer.size": 256}
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;%2F#?é"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def machine(new_bora):
    with running(new_bora()) as cluster:
        yield cluster


@pytest.fixture
def tab(browser, machine):
    with opened(browser, Web.of(machine).url) as opened_tab:
        yield opened_tab


@pytest.fixture(scope="module")
def jammed(machine, orders, tmp_path_factory):
    """Its bolt `enrich` can take half of what comes."""
    conf = SMALL_QUEUES | {"db.password": "hunter2"}
    flux = write_shop(
        tmp_path_factory.mktemp("shop") / "shop.yaml", orders, rate=1000, enrich_micros=2000, conf=conf
    )
    with submitted(machine, flux) as topology:
        yield topology


@contextlib.contextmanager
def serving(handler):
    """Gives the address of another site."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def status_of(cluster, name):
    return next((row["status"] for row in ask(cluster, "list") if row["name"] == name), None)


@pytest.mark.slow
def test_empty_and_unknown_places_say_what_to_do(browser, new_bora):
    with running(new_bora()) as idle, opened(browser, Web.of(idle).url) as tab:
        tab.visit()
        tab.says("No topology is running. Submit one with bora submit or storm jar.")
        tab.shoot("empty-cluster")
        tab.card("Supervisors").get_by_role("link", name="localhost").click()
        tab.says("Every slot is free.")
        tab.shoot("empty-supervisor")
        tab.visit("supervisor", id="nobody")
        tab.says("not registered")
        tab.shoot("unknown-supervisor")
        tab.visit("nowhere")
        tab.says("No such page")
        tab.visit("topology", topology="never-1-1")
        tab.says("has been killed, or never ran here")
        tab.page.get_by_role("link", name="Its logs").click()
        tab.says("No logs of it are kept.")

        tab.visit()
        tab.says("No topology is running")
        idle.stop()
        expect(tab.page.get_by_role("alert")).to_contain_text("does not answer. What is shown is from before")
        tab.shoot("lost-master")
        idle.start()
        expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_the_bottleneck_shows_at_a_glance(tab, jammed):
    tab.visit()
    expect(tab.row("Topologies", "shop")).to_contain_text("enrich is the bottleneck")
    tab.shoot("cluster")
    tab.page.get_by_role("link", name="shop").click()
    tab.says("Bottleneck: enrich is saturated")
    tab.says("""-c 'bora.elastic.components={"enrich":64}'""")
    tab.says(re.compile(r'the key customer="acme" is 2\d% of its tuples'))
    expect(tab.page.locator(".node.bottleneck")).to_have_attribute("aria-label", re.compile("^Bolt enrich: "))
    expect(tab.page.locator(".edge.full").filter(has_text="parse → enrich")).to_contain_text(RATE)
    expect(tab.page.locator(".edge.flowing").filter(has_text="enrich → store")).to_contain_text(RATE)
    expect(tab.tile("Latency p99")).to_have_text(TIME)
    expect(tab.card("Tuples a second").locator(".u-legend")).to_contain_text(re.compile(r"Acked\s*[1-9]"))
    expect(tab.card("Latency from emit to ack").get_by_role("img")).to_have_attribute(
        "aria-label", re.compile(r"p50 \d.*p95 \d.*p99 \d")
    )
    expect(tab.card("Critical path")).to_contain_text(re.compile("None is known, since|enrich"))
    tab.shoot("overview")

    tab.page.locator(".node.bottleneck").click()
    tab.says("a bolt of 1 task on 1 thread")
    expect(tab.row("Inputs", "parse")).to_contain_text("fields (customer)")
    expect(tab.row("Tasks", "localhost")).to_contain_text(re.compile(r"(9\d|100)%"))
    tab.shoot("component")
    tab.visit("component", topology=jammed, component="absent")
    tab.says("shop has no such component")
    tab.visit("workers", topology=jammed)
    expect(tab.row("Shares of cores", "localhost").get_by_role("cell").nth(1)).to_have_text("1")


def shoot_both_themes(tab, name):
    for theme in ("dark", "light"):
        tab.page.emulate_media(color_scheme=theme)
        tab.shoot(f"{name}-{theme}", is_whole=True)


@pytest.mark.slow
def test_what_is_shed_shows_on_the_graph_and_in_the_tables(browser, new_bora, tmp_path):
    kept = re.compile(r"drops [1-9][\d,.]*/s, keeps \d\d?%")
    with running(new_bora()) as cluster, opened(browser, Web.of(cluster).url) as tab:
        surge = Surge(cluster, tmp_path / "surge", build_surge(tmp_path / "c"))
        surge.add_spout("source")
        surge.add_bolt("slow", "source", "sink", sleep=2000)
        surge.submit({"bora.shedding.latency.millis": 400})
        surge.offer(1500)
        tab.visit()
        expect(tab.row("Topologies", "surge")).to_contain_text(re.compile(r"sheds load: [1-9].*/s dropped"))
        tab.card("Topologies").get_by_role("link", name="surge").click()
        tab.says(re.compile(r"Shedding load:\s+tuples are dropped at [1-9].*, to keep latency within 400 ms"))
        expect(tab.page.locator(".node .drops")).to_have_text(kept)
        expect(tab.tile("Dropped")).to_have_text(RATE)
        cells = tab.row("Components", "slow").get_by_role("cell")
        expect(cells.nth(4)).to_have_text(RATE)
        expect(cells.nth(5)).to_have_text(re.compile(r"^\d\d?%$"))
        shoot_both_themes(tab, "shedding")
        tab.card("Components").get_by_role("link", name="slow").click()
        surge.offer(0)
        expect(tab.tile("Kept")).to_have_text("100%")


@pytest.mark.slow
def test_shares_show_for_the_cluster_a_machine_and_a_topology(browser, new_bora, burners, tmp_path):
    paced = re.compile(r"1\s*1\s*0\.25\s*0\.[0-3]\d\s*0\.[12]\d")
    with on_one_core(new_bora()) as cluster, opened(browser, Web.of(cluster).url) as tab:
        submit(cluster, burners, tmp_path, "light", {})
        submit(cluster, burners, tmp_path, "heavy", {WEIGHT: 3})
        tab.visit()
        expect(tab.row("Shares of cores", "light")).to_contain_text(paced)
        expect(tab.row("Topologies", "light")).to_contain_text("its share of the cores is the limit")
        shoot_both_themes(tab, "shares")
        tab.card("Supervisors").get_by_role("link", name="localhost").click()
        tab.says("CPU % assigned")
        expect(tab.row("Shares of cores", "heavy")).to_contain_text(re.compile(r"3\s*1\s*0\.75"))
        tab.card("Shares of cores").get_by_role("link", name="light").click()
        tab.says("Bottleneck: its share of localhost")
        expect(tab.row("Shares of cores", "localhost")).to_contain_text(paced)
        shoot_both_themes(tab, "paced")


@pytest.mark.slow
def test_the_critical_path_is_drawn_and_listed(browser, new_bora, orders, tmp_path):
    cluster = new_bora()
    cluster.settings["bora.placement.window.secs"] = 6
    conf = SMALL_QUEUES | {"topology.workers": 2}
    flux = write_shop(tmp_path / "shop.yaml", orders, rate=1000, enrich_micros=2000, conf=conf)
    with running(cluster), submitted(cluster, flux) as topology, opened(browser, Web.of(cluster).url) as tab:
        tab.visit("topology", topology=topology)
        steps = tab.card("Critical path").locator("tbody td:first-child")
        expect(steps).to_have_text(["orders", "parse", "enrich", "store"])
        expect(tab.row("Critical path", "enrich").get_by_role("cell").nth(5)).to_have_text(TIME)
        expect(tab.page.locator(".node.critical .name")).to_have_count(4)
        expect(tab.page.locator(".edge.critical")).to_have_count(3)
        expect(tab.page.locator(".edge:not(.critical)")).to_contain_text("parse → audit")
        shoot_both_themes(tab, "critical-path")

        def is_planned(query):
            page = Web.of(cluster).request("GET", f"/ui/topology/{escape(topology)}{query}").checked().json()
            return page.get("plan") is not None

        assert is_planned("?plan=1")
        assert not is_planned("")


@pytest.mark.slow
def test_keys_and_tuples_are_sampled(tab, jammed):
    tab.visit("keys", topology=jammed)
    tab.says("A sample of")
    rows = tab.card("Hot keys").locator("tbody tr")
    expect(rows.nth(0)).to_contain_text(re.compile(r'customer="acme"\s*2\d\.\d%'))
    expect(rows.nth(1)).to_contain_text(re.compile(r'customer="customer-0"\s*1\d\.\d%'))
    tab.shoot("keys")

    tab.page.get_by_role("link", name="Tuples").click()
    tab.page.get_by_label("Component").select_option("store")
    # JavaScript's numbers would end this one with zeros.
    odd = re.compile(r"enrich:\d+.*order=92233720368547\d{4}[13579]")
    expect(tab.page.get_by_role("row").filter(has_text=odd).first).to_be_visible()
    tab.shoot("tuples")


@pytest.mark.slow
def test_errors_logs_workers_and_settings(tab, jammed):
    tab.visit("errors", topology=jammed)
    tab.page.get_by_text("the card was declined").click()
    expect(tab.page.get_by_text("at charge (payments.c:41)")).to_be_visible()
    tab.shoot("errors")

    tab.page.get_by_role("link", name="Its logs").click()
    entries = tab.card("Logs").get_by_role("listitem")
    tab.page.get_by_label("Task").select_option("3")
    tab.page.get_by_label("Text to find").fill("AUDIT 1 PASSED")
    tab.page.keyboard.press("Enter")
    expect(entries).to_have_text([re.compile(r"INFO\s+audit:3 audit 1 passed, like acme")])
    expect(entries.locator("mark")).to_have_text("audit 1 passed")
    tab.page.get_by_label("Text to find").fill("(no such text")
    tab.button("Search").click()
    tab.says("No entry matches.")

    tab.visit("logs", topology=jammed)
    expect(entries.first).to_contain_text("audit")
    expect(tab.page.get_by_label("Text to find")).to_be_empty()
    newest = entries.first.text_content()
    expect(entries.first).not_to_have_text(newest)
    tab.shoot("logs")

    tab.page.get_by_role("link", name="Lanes").click()
    tab.says("No bolt is elastic")
    tab.shoot("empty-lanes")
    tab.page.get_by_role("link", name="Settings").click()
    expect(tab.row("Settings", "db.password")).to_contain_text("********")
    tab.page.get_by_role("link", name="Workers").click()
    tab.row("Workers", "healthy").get_by_role("link").click()
    expect(tab.row("Workers", "shop")).to_contain_text("audit, enrich, orders, parse, store")
    tab.shoot("supervisor")


@pytest.mark.slow
def test_it_works_by_keyboard_and_in_both_themes(tab, jammed):
    def background():
        colour = tab.page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return "light" if int(re.findall(r"\d+", colour)[0]) > 128 else "dark"

    tab.visit()
    tab.tab_to(tab.page.get_by_role("link", name="shop"))
    tab.page.keyboard.press("Enter")
    tab.tab_to(tab.button("Kill"))
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("dialog")).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(tab.button("Kill")).to_be_focused()

    node = tab.page.get_by_role("link", name=re.compile("^Bolt store"))
    tab.tab_to(node)
    facts = tab.page.locator(".facts")
    expect(facts).not_to_have_text(facts.text_content())
    expect(node).to_be_focused()
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("heading", name="store")).to_be_visible()

    assert background() == "light"
    tab.page.emulate_media(color_scheme="dark")
    assert background() == "dark"
    tab.shoot("dark")
    tab.page.get_by_label("Theme").select_option("Light")
    tab.page.reload()
    expect(tab.page.get_by_label("Theme")).to_have_value("light")
    assert background() == "light"

    tab.page.set_viewport_size({"width": 400, "height": 800})
    tab.visit("topology", topology=jammed)
    expect(tab.card("Components")).to_be_visible()
    tab.shoot("narrow")
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.slow
def test_lanes_and_every_action(tab, machine, orders, tmp_path):
    conf = {"bora.elastic.components": {"enrich": 16}}
    with submitted(
        machine, write_shop(tmp_path / "busy.yaml", orders, rate=600, enrich_micros=4000, conf=conf)
    ) as topology:
        tab.visit("lanes", topology=topology)
        expect(tab.row("Decisions", re.compile(r"1 → \d+ lanes")).last).to_contain_text("its load is")
        expect(tab.card("Lanes").get_by_role("img")).to_have_attribute(
            "aria-label", re.compile(r"Lanes ([2-9]|1\d)")
        )
        tab.says(re.compile(r"[1-9]\d* moves? so far"))
        tab.shoot("lanes")

        tab.page.get_by_role("link", name="Logs", exact=True).click()
        tab.button("Log levels").click()
        tab.page.get_by_label("Logger").fill("audit")
        tab.confirm("Set")
        tab.says("looking closely")
        tab.button("Log levels").click()
        tab.says("audit is at DEBUG for")
        tab.shoot("log-levels")
        tab.button("Reset audit").click()
        tab.says("Every logger has its own level.")
        tab.confirm("Cancel")

        tab.page.get_by_role("link", name="Overview").click()
        tab.button("Deactivate").click()
        tab.confirm("Deactivate")
        tab.says("Its spouts emit nothing while it is inactive")
        assert status_of(machine, "busy") == "INACTIVE"
        tab.shoot("inactive")
        tab.button("Activate").click()
        tab.confirm("Activate")
        expect(tab.button("Deactivate")).to_be_visible()
        assert status_of(machine, "busy") == "ACTIVE"

        tab.button("Rebalance").click()
        tab.page.get_by_label("audit (2 tasks)").fill("1")
        tab.confirm("Rebalance")
        machine.wait_for(
            "one executor",
            lambda: ask(machine, "status", "busy", check=False)["components"][0]["executors"] == 1,
        )

        tab.button("Rebalance").click()
        machine.bora("rebalance", "busy", "-w", "600")
        tab.confirm("Rebalance")
        expect(tab.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Refused")
        tab.shoot("refusal")
        tab.confirm("Cancel")

        tab.button("Kill").click()
        tab.page.get_by_label("Seconds to wait").fill("0")
        tab.shoot("kill")
        tab.confirm("Kill")
        tab.says("has been killed")
        tab.shoot("killed")
        assert status_of(machine, "busy") is None
        tab.page.get_by_role("link", name="Its logs").click()
        tab.says("passed, like acme")


def test_users_text_stays_text(tab, machine, orders, tmp_path):
    flux = write_shop(
        tmp_path / "text.yaml", orders, hot=MARKUP, complaint=MARKUP, audit=f"</script>{MARKUP}"
    )
    with submitted(machine, flux, "--name", MARKUP):
        tab.visit()
        tab.page.get_by_role("link", name=MARKUP).click()
        expect(tab.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        tab.card("Components").get_by_role("link", name=f"</script>{MARKUP}").click()
        expect(tab.card("Errors")).to_contain_text(f": {MARKUP}")
        tab.shoot("markup")
        tab.page.get_by_role("link", name="Its logs").first.click()
        tab.says(f"passed, like {MARKUP}")
        for name in ("Tuples", "Hot keys"):
            tab.page.get_by_role("link", name=name, exact=True).click()
            tab.says('customer="' + MARKUP.replace('"', '\\"'))
            expect(tab.page.locator("main img")).to_have_count(0)
        tab.button("Deactivate").click()
        tab.confirm("Deactivate")
        machine.wait_for("a pause", lambda: status_of(machine, MARKUP) == "INACTIVE")


@pytest.mark.slow
def test_fifty_components_stay_readable_with_the_bottleneck_in_view(tab, machine, orders, tmp_path):
    with submitted(machine, write_wide(tmp_path / "wide.yaml", orders)) as topology:
        tab.visit("topology", topology=topology)
        expect(tab.page.locator(".node.bottleneck")).to_contain_text("aggregate-6")
        expect(tab.page.locator(".node.bottleneck")).to_be_in_viewport(ratio=0.9)
        tab.shoot("wide")
        boxes = tab.page.locator(".node .box").evaluate_all(
            "all => all.map(box => box.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 50
        assert min(box["width"] for box in boxes) > 120
        for i, a in enumerate(boxes):
            assert not any(
                a["left"] < b["right"]
                and b["left"] < a["right"]
                and a["top"] < b["bottom"]
                and b["top"] < a["bottom"]
                for b in boxes[:i]
            )

        tab.button("Show all").click()
        expect(tab.button("Show less")).to_be_visible()
        assert (
            tab.page.locator(".graph").evaluate(
                "view => view.scrollHeight - view.clientHeight + view.scrollWidth - view.clientWidth"
            )
            == 0
        )
        tab.card("Components").get_by_role("button", name="Busy").click()
        expect(tab.card("Components").locator("tbody tr").first).to_contain_text("aggregate-6")


def test_a_crash_loop_is_explained(tab, machine, orders, tmp_path):
    spout = vertex("feed", ["python3", "-c", "raise SystemExit(3)"], ["x"])
    flux = write_topology(
        tmp_path / "broken.yaml", [spout], [vertex("end", [f"{orders}.so", "sink"])], [edge("feed", "end")]
    )
    with submitted(machine, flux) as topology:
        tab.visit("topology", topology=topology)
        expect(tab.page.get_by_role("alert")).to_contain_text(
            re.compile("Crash loop: .*exited with status 3")
        )
        expect(tab.page.locator(".node.crashing")).to_contain_text("feed")
        tab.shoot("crash-loop")
        tab.visit("keys", topology=topology)
        tab.says("No bolt has a fields grouping")


@pytest.mark.slow
def test_a_worker_that_hangs_is_named(tab, machine, orders, tmp_path):
    with submitted(machine, write_shop(tmp_path / "hung.yaml", orders)) as topology:
        tab.visit("topology", topology=topology)
        expect(tab.tile("Acked")).to_have_text(RATE)
        pid = ask(machine, "status", "hung")["worker_list"][0]["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            expect(tab.page.locator(".node.silent")).to_have_count(5)
            tab.shoot("hung")
            tab.page.get_by_role("link", name="Tuples").click()
            tab.says(re.compile(r"Not sampled: localhost:\d+ did not answer"))
            tab.shoot("hung-tuples")
        finally:
            kill_and_wait(pid)
        expect(tab.page.get_by_role("row").filter(has_text="order=").first).to_be_visible()


def test_another_sites_page_can_neither_act_nor_read(browser, machine, jammed, tmp_path):
    action = f"{Web.of(machine).url}/api/v1/topology/{escape(jammed)}/deactivate"
    (tmp_path / "index.html").write_text(f'<form method="post" action="{action}"><button>Go</button></form>')
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(files) as other, browser.new_context() as context:
        page = context.new_page()
        page.goto(other)
        attempt = "([url, options]) => fetch(url, options).then(() => 'answered', () => 'refused')"
        assert page.evaluate(attempt, [action, {"method": "POST", "mode": "no-cors"}]) == "refused"
        assert page.evaluate(attempt, [f"{Web.of(machine).url}/ui/cluster", {}]) == "refused"
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("another site's page")
    assert status_of(machine, "shop") == "ACTIVE"


def test_it_works_under_a_proxys_prefix(browser, machine, jammed):
    class Proxy(http.server.BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith("/storm/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = Web.of(machine).request(
                self.command, self.path.removeprefix("/storm"), body, self.headers
            )
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(answer.text.encode())

        do_GET = do_POST = forward  # noqa: N815 - the base class names them

    with serving(Proxy) as proxy, opened(browser, f"{proxy}/storm") as tab:
        tab.visit()
        tab.page.get_by_role("link", name="shop").click()
        expect(tab.page.locator(".node")).to_have_count(5)
        tab.page.get_by_role("link", name="Logs", exact=True).click()
        tab.says("passed, like acme")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_colour_of_text_has_the_contrast_of_wcag_aa(tab, theme):
    def luminance(name):
        tab.page.evaluate(f"document.body.style.color = 'var(--{name})'")
        colour = tab.page.evaluate("getComputedStyle(document.body).color")
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
        red, green, blue = (
            part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    tab.page.emulate_media(color_scheme=theme)
    tab.visit()
    for ink, paper in itertools.product(["text", "quiet", "accent", "good", "warn", "bad"], ["page", "card"]):
        darker, lighter = sorted([luminance(ink), luminance(paper)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (ink, paper)


@pytest.mark.slow
def test_a_stalled_input_shows_among_the_frontiers_or_the_replicas(tab, machine, tmp_path):
    library = build_monitor(tmp_path / "c")
    timed = Monitor(machine, tmp_path / "timed", library).write(
        {"bora.availability.bolts": None}, ["2", "99999"]
    )
    with submitted(machine, timed) as topology:
        tab.visit("topology", topology=topology)
        expect(tab.row("Frontiers", "archive")).to_contain_text(
            re.compile(r"west:\d has not advanced past epoch 2")
        )
        shoot_both_themes(tab, "frontiers")
    conf = {"bora.availability.delay.millis": 100}
    with submitted(
        machine, Monitor(machine, tmp_path / "bound", library).write(conf, ["2", "99999"])
    ) as topology:
        tab.visit("topology", topology=topology)
        expect(tab.card("Replicas")).to_contain_text(
            re.compile(r"tentative\s*2[^a-z]*k?i?B\s*waits for west:\d", re.IGNORECASE)
        )
        shoot_both_themes(tab, "replicas")
