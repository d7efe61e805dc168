"""Rows of figures: how they are judged, printed and kept."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.workload import Metric

HEADINGS = ["Workload", "Bora", "Beside", "Its figure", "Ratio", "Target", ""]


def median(runs: Sequence[float]) -> float | None:
    return statistics.median(runs) if runs else None


def describe(metric: Metric, figure: float) -> str:
    """An infinite figure is the latency of a runtime that is offered more than it can do."""
    return metric.template.format(figure) if math.isfinite(figure) else "behind"


def summarize(metric: Metric, runs: Sequence[float]) -> str:
    """The median, and the range if there are several."""
    if not runs:
        return "-"
    middle, low, high = (describe(metric, pick(runs)) for pick in (statistics.median, min, max))
    unit = metric.template.rpartition("}")[2]
    if len(runs) == 1 or math.isinf(min(runs)):
        return middle
    return f"{middle} ({low.removesuffix(unit)} to {high.removesuffix(unit)})"


@dataclass(frozen=True)
class Result:
    """One metric's figures in every round: a rival's at its best tuning, and Bora's."""

    metric: Metric
    theirs: Sequence[float] = ()
    ours: Sequence[float] = ()
    broken: bool = False
    rival: str = "Storm"

    @property
    def ratio(self) -> float | None:
        theirs, ours = median(self.theirs), median(self.ours)
        return ours / theirs if theirs and ours is not None and math.isfinite(ours + theirs) else None

    @property
    def judged(self) -> float | None:
        if self.metric.target is None:
            return None
        return median(self.ours) if self.metric.absolute else self.ratio

    @property
    def failed(self) -> bool:
        return self.broken or (self.judged is not None and not self.metric.is_met(self.judged))

    def cells(self) -> list[str]:
        return [
            self.metric.label,
            summarize(self.metric, self.ours),
            self.rival if self.theirs else "-",
            summarize(self.metric, self.theirs),
            "-" if self.ratio is None else f"{self.ratio:.3g}",
            self.metric.describe_target(),
            "FAILED" if self.broken else "" if self.judged is None else "MISSED" if self.failed else "met",
        ]

    def to_record(self) -> Mapping[str, Any]:
        """JSON has no infinity, so that is kept as null."""
        theirs, ours = ([x if math.isfinite(x) else None for x in runs] for runs in (self.theirs, self.ours))
        return {"metric": vars(self.metric), "rival": self.rival, "theirs": theirs, "ours": ours}

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> "Result":
        theirs, ours = ([math.inf if x is None else x for x in record[key]] for key in ("theirs", "ours"))
        return Result(Metric(**record["metric"]), theirs, ours, rival=record["rival"])


def rows(results: Iterable[Result]) -> list[list[str]]:
    """A row that only adds a rival leaves out what the one above has said."""
    table, above = [HEADINGS], None
    for cells in map(Result.cells, results):
        table.append(["", "", *cells[2:]] if cells[:2] == above else cells)
        above = cells[:2]
    return table


def as_text(results: Iterable[Result]) -> str:
    table = rows(results)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_markdown(results: Iterable[Result]) -> str:
    headings, *body = (f"| {' | '.join(row)} |" for row in rows(results))
    return "\n".join([headings, "|---" * len(HEADINGS) + "|", *body])
