"""The figures behind the tables and the plots, kept so that redrawing needs no run."""

import json
import os
import platform
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.paths import ROOT
from harness.system import read_text

PLOTS = ROOT / "docs" / "plots"
FILE = PLOTS / "figures.json"


def hardware() -> str:
    model = re.search(r"^model name\s*: (.+)", read_text(Path("/proc/cpuinfo")), re.MULTILINE)
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else platform.machine()}, {gibibytes:.0f} GiB"


def load() -> dict[str, Any]:
    return dict(json.loads(read_text(FILE) or "{}"))


def record(figures: Mapping[str, object]) -> None:
    """Replaces those of the same workloads. Each has a line, so that a diff shows which have changed."""
    lines = [f"{json.dumps(name)}: {json.dumps(its)}" for name, its in sorted({**load(), **figures}.items())]
    PLOTS.mkdir(exist_ok=True)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
