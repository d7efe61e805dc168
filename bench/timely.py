"""Timely dataflow as a peer: the program in bench/peers/timely."""

import functools
import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from bench.engine import WORDS_PER_SENTENCE, check_chain, check_words, make_sentences, rate, write_sentences
from bench.programs import run_together
from bench.stages import millis
from bench.workload import SOURCES, Bench, Peer, Report
from harness.cluster import Settings
from harness.paths import BUILD
from harness.system import HarnessError

TUNINGS: Mapping[str, Settings] = {"1 worker": {"workers": 1}, "2 workers": {"workers": 2}}


@functools.cache
def program(features: str, name: str = "timely-peer") -> Path:
    """Built in a copy, so that Cargo's lock file stays out of the sources."""
    if not shutil.which("cargo"):
        raise HarnessError("timely needs Rust 1.86 or later, with cargo on the PATH")
    folder = Path(shutil.copytree(SOURCES / "peers" / "timely", BUILD / "timely", dirs_exist_ok=True))
    command = ["cargo", "build", "--quiet", "--release", "--target-dir", "target", "--features", features]
    if subprocess.run(command, cwd=folder, check=False).returncode:
        raise HarnessError("cargo could not build bench/peers/timely")
    return Path(shutil.copy(folder / "target" / "release" / name, folder / f"{name}+{features}"))


def run(bench: Bench, features: str, tuning: Settings, files: Sequence[Path], deliveries: int) -> Report:
    numbers = [tuning["workers"], millis(bench.without_jit().warmup_seconds), millis(bench.window_seconds)]
    report = json.loads(run_together(bench, [[program(features), *map(str, numbers), *files]]))
    return {**report, "acked": 0, "failed": 0, "window_completed": report["window_received"] // deliveries}


def chain(bench: Bench, tuning: Settings) -> list[float]:
    return [rate(check_chain(run(bench, "", tuning, [], 1), acked=False))]


def words(features: str, bench: Bench, tuning: Settings) -> list[float]:
    report = run(bench, features, tuning, [write_sentences(bench)], WORDS_PER_SENTENCE)
    return [rate(check_words(report, make_sentences(), acked=False))]


CHAIN = Peer("timely", "timely", chain, TUNINGS)
WORDS = Peer("timely", "timely", partial(words, ""), TUNINGS)
WORDS_WITH_MIMALLOC = Peer("timely with mimalloc", "timely", partial(words, "mimalloc"), TUNINGS)
