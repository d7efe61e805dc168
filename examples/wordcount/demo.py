"""Counts the words of a text file with a Java and Python topology, on a private `bora up`."""

import argparse
import math
import shutil
import sys
import tempfile
from pathlib import Path

from harness.bora import BoraCluster
from harness.cluster import Cluster, running
from harness.jars import build_jar
from harness.paths import ROOT, STORM_PY
from harness.system import HarnessError, read_text, unwind_on_termination

EXAMPLE = Path(__file__).parent
SIGNS_OF_FAILURE = ("[ERROR]", "restarting")


def await_report(cluster: Cluster, report: Path) -> str:
    """Waits as long as the text takes, unless the topology is failing: it would be restarted for ever."""

    def report_or_failure() -> str:
        logs = cluster.daemon_log() + cluster.worker_log("wordcount")
        if any(sign in logs for sign in SIGNS_OF_FAILURE):
            raise HarnessError(f"the topology failed:\n{logs[-4000:]}")
        return read_text(report)

    return cluster.wait_for("the counts", report_or_failure, timeout=math.inf)


def count_words(source: Path, scratch: Path) -> tuple[dict[str, int], float]:
    """Returns the counts and the seconds that counting took."""
    text, report = scratch / "text", scratch / "report"
    with source.open("rb") as original, text.open("wb") as copy:  # the worker could not open a pipe of ours
        shutil.copyfileobj(original, copy)

    print("Compiling examples/wordcount against Apache Storm", file=sys.stderr)
    resources = [STORM_PY, EXAMPLE / "resources" / "split_words.py"]
    jar = build_jar(scratch / "wordcount.jar", EXAMPLE / "java", resources)

    print("Submitting it to bora up with storm jar", file=sys.stderr)
    with running(BoraCluster(scratch)) as cluster:
        cluster.submit(jar, "wordcount.WordCount", text, report)
        nanos, *rows = await_report(cluster, report).splitlines()
    return {word: int(count) for count, word in map(str.split, rows)}, int(nanos) / 1e9


def show(counts: dict[str, int], seconds: float, top: int) -> None:
    for word, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:top]:
        print(f"{count:>10,}  {word if word.isprintable() else ascii(word)}")
    total = sum(counts.values())
    print(f"{total:,} words, {len(counts):,} distinct, in {seconds:.2f} s: {total / seconds:,.0f} words/s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, default=ROOT / "LICENSE", help="default: Bora's LICENSE"
    )
    parser.add_argument("--top", type=int, default=10, metavar="N", help="words to show (default: 10)")
    arguments = parser.parse_args()
    if arguments.top < 0:
        parser.error("--top cannot be negative")

    unwind_on_termination()
    try:
        with tempfile.TemporaryDirectory(prefix="bora-demo-") as scratch:
            counts, seconds = count_words(arguments.file, Path(scratch))
    except OSError as error:
        sys.exit(f"scripts/demo: {error.filename or arguments.file}: {error.strerror}")
    except HarnessError as error:
        sys.exit(f"scripts/demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    show(counts, seconds, arguments.top)


if __name__ == "__main__":
    main()
