"""Reading /metrics and /healthz, Prometheus's own tools, and a topology to watch."""

import re
import shutil
import subprocess

from harness.paths import BUILD, ROOT
from harness.sdk import edge, vertex, write_topology

AWKWARD = 'say "hi" \\n é'
SAMPLES = ROOT / "conf" / "prometheus"
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def prometheus_tool(name):
    """scripts/setup unpacks them, unless they are installed."""
    return shutil.which(name) or BUILD / "prometheus" / "usr" / "bin" / name


def promtool(*arguments, text=None):
    command = [prometheus_tool("promtool"), *arguments]
    result = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def unescape(value):
    return re.sub(r"\\(.)", lambda found: "\n" if found[1] == "n" else found[1], value)


class Scrape:
    def __init__(self, web):
        response = web.request("GET", "/metrics").checked()
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        self.text = response.text
        self.types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", self.text, re.MULTILINE))
        self.samples = []
        lines = [line.rpartition(" ") for line in self.text.split("\n") if line and line[0] != "#"]
        for series, _, value in lines:
            name, _, labels = series.partition("{")
            self.samples.append(
                (name, {key: unescape(text) for key, text in LABEL.findall(labels)}, float(value))
            )
        assert len({series for series, _, _ in lines}) == len(lines), "a series is there twice"

    def check(self):
        promtool("check", "metrics", text=self.text)
        return self

    def find(self, metric, **labels):
        return [
            (own, value)
            for name, own, value in self.samples
            if name == metric and labels.items() <= own.items()
        ]

    def total(self, metric, **labels):
        return sum(value for _, value in self.find(metric, **labels))

    def one(self, metric, **labels):
        [(_, value)] = self.find(metric, **labels)
        return value

    def by(self, label, metric, **labels):
        return {own[label]: value for own, value in self.find(metric, **labels)}


def await_scrape(cluster, web, what, condition):
    def probe():
        scrape = Scrape(web)
        return scrape if condition(scrape) else None

    return cluster.wait_for(what, probe)


def health(web):
    response = web.request("GET", "/healthz")
    return response.status, response.text.strip()


def write_chain(folder, loads, conf, micros=1100):
    """An endless spout, and a bolt with two tasks that takes its time."""
    spout = vertex("words", [f"{loads}.so", "keys", 0, "the"], ["word"])
    bolt = vertex(AWKWARD, [f"{loads}.so", "step", micros], ["word"], parallelism=2)
    edges = [edge("words", AWKWARD, "FIELDS", "word")]
    return write_topology(folder / "chain-1-2.yaml", [spout], [bolt], edges, conf)
