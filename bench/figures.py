"""The figures behind the plots, kept so that redrawing needs no run."""

import json
from collections.abc import Mapping
from typing import Any

from harness.paths import ROOT
from harness.system import read_text

PLOTS = ROOT / "docs" / "plots"
FILE = PLOTS / "figures.json"


def load() -> dict[str, Any]:
    return dict(json.loads(read_text(FILE) or "{}"))


def record(figures: Mapping[str, object]) -> None:
    """Replaces those of the same workloads. Each has a line, so that a diff shows which have changed."""
    lines = [f"{json.dumps(name)}: {json.dumps(its)}" for name, its in sorted({**load(), **figures}.items())]
    PLOTS.mkdir(exist_ok=True)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
