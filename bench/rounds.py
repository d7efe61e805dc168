"""Runs the sides of a comparison in turn, round after round."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bench.rest import Rest
from bench.results import Result, describe, median
from bench.workload import (
    STORM_TUNINGS,
    UNTUNED,
    Baseline,
    Bench,
    Measure,
    Metric,
    Workload,
    WrongResultError,
)
from harness.cluster import Cluster, Settings, running
from harness.multi import Runtime
from harness.system import HarnessError

# After the first round a tuning is dropped if another has beaten it by this factor in every metric.
CLEAR_LEAD = 1.15
# With batching, Storm now and then leaves trees unfinished. Refusing the row would lose its best figure.
STORM_RETRIES = 2


class Venue(contextlib.ExitStack):
    """Where one tuning of one side runs. Its cluster lasts for a round, or while a topology rests on it."""

    def __init__(
        self, bench: Bench, new_cluster: Callable[[], Cluster], measure: Measure, keeps: bool
    ) -> None:
        super().__init__()
        self._bench = replace(bench, rest=Rest() if keeps else None)
        self._new_cluster = new_cluster
        self._measure = measure
        self._cluster: Cluster | None = None

    def run(self, tuning: Settings) -> Sequence[float]:
        self._cluster = self._cluster or self.enter_context(running(self._new_cluster()))
        figures = self._measure(self._bench, self._cluster, tuning)
        if not (self._bench.rest and self._bench.rest.topology):
            self.close()
        return figures

    def close(self) -> None:
        self._cluster = None
        self._bench = replace(self._bench, rest=self._bench.rest and Rest())
        super().close()


@dataclass
class Side:
    """One contender's figures for one job: for each tuning, those of every round."""

    title: str
    kind: str
    metrics: Sequence[Metric]
    tunings: Mapping[str, Settings]
    runs: Mapping[str, Callable[[Settings], Sequence[float]]]
    venues: Mapping[str, Venue] = field(default_factory=dict)
    rounds: dict[str, list[Sequence[float]]] = field(default_factory=dict)
    broken: bool = False
    failures: int = 0

    def run_round(self) -> None:
        try:
            for name in [] if self.broken else self.contending():
                figures = self._run(name)
                self.rounds.setdefault(name, []).append(figures)
        except HarnessError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            self.broken = True
        for name, venue in self.venues.items():
            if self.broken or name not in self.contending():
                venue.close()

    def contending(self) -> list[str]:
        firsts = {name: runs[0] for name, runs in self.rounds.items()}
        beaten = {name for name in firsts if any(self._leads(x, firsts[name]) for x in firsts.values())}
        return [name for name in self.tunings if name not in beaten]

    def best(self, index: int) -> tuple[str, list[float]]:
        """The tuning with the best median for one metric, and its figures."""
        runs = {name: [run[index] for run in self.rounds.get(name, [])] for name in self.contending()}
        medians = {middle: name for name in runs if (middle := median(runs[name])) is not None}
        if not medians:
            return "", []
        name = medians[self.metrics[index].best(list(medians))]
        return name, runs[name]

    def _run(self, name: str) -> Sequence[float]:
        print(f"{self.title}, {name}: ", end="", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            figures = self.runs[name](self.tunings[name])
        except WrongResultError as error:
            self.failures += 1
            if self.kind != "storm" or self.failures > STORM_RETRIES:
                raise
            print(f"discarded, and run again: {error}", file=sys.stderr)
            self.venues[name].close()
            return self._run(name)
        shown = ", ".join(map(describe, self.metrics, figures))
        print(f"{shown} [{time.monotonic() - start:.0f} s]", file=sys.stderr)
        return figures

    def _leads(self, leader: Sequence[float], other: Sequence[float]) -> bool:
        return all(
            first > CLEAR_LEAD * second if metric.higher_is_better else CLEAR_LEAD * first < second
            for metric, first, second in zip(self.metrics, leader, other, strict=True)
        )


class Contest:
    """Workloads that follow each other and have a side in common take their rounds together, and share it."""

    def __init__(self, bench: Bench, kinds: Collection[str], kept_warm: Collection[str]) -> None:
        self._bench = bench
        self._kinds = kinds
        self._kept_warm = kept_warm

    def run(
        self, workloads: Sequence[Workload], rounds: int | None
    ) -> Iterator[tuple[Workload, list[Result]]]:
        for group, sides in self._groups(workloads):
            chosen = [side for side in sides.values() if side.kind in self._kinds]
            with contextlib.ExitStack() as venues:
                for side in chosen:
                    for venue in side.venues.values():
                        venues.enter_context(venue)
                for _ in range(rounds or max(workload.rounds for workload in group)):
                    for side in chosen:
                        side.run_round()
            for workload in group:
                yield workload, self._results(workload, sides)

    def _groups(self, workloads: Sequence[Workload]) -> list[tuple[list[Workload], dict[object, Side]]]:
        groups: list[tuple[list[Workload], dict[object, Side]]] = []
        for workload in workloads:
            its_sides = dict(self._sides(workload))
            if not groups or not its_sides.keys() & groups[-1][1].keys():
                groups.append(([], {}))
            group, sides = groups[-1]
            group.append(workload)
            sides.update(its_sides | sides)
        return groups

    def _sides(self, workload: Workload) -> Iterator[tuple[object, Side]]:
        """Each under a key that tells what it runs."""

        def hosted(name: str, runtime: Runtime, measure: Measure, tunings: Mapping[str, Settings]) -> Side:
            new_cluster = partial(self._new_cluster, workload, runtime)
            keeps = runtime in self._kept_warm and (runtime != "storm" or workload.keeps_storm)
            venues = {each: Venue(self._bench, new_cluster, measure, keeps) for each in tunings}
            runs = {each: venue.run for each, venue in venues.items()}
            return Side(f"{workload.name} on {name}", runtime, workload.metrics, tunings, runs, venues)

        if tunings := {name: STORM_TUNINGS[name] for name in workload.storm_tunings}:
            measure = workload.storm_measure or workload.measure
            yield ("storm", measure), hosted("Storm", "storm", measure, tunings)
        yield ("bora", workload.measure), hosted("Bora", "bora", workload.measure, UNTUNED)
        first = workload.metrics[:1]
        for rival in workload.rivals:
            if isinstance(rival, Baseline):
                yield (
                    ("bora", rival.measure),
                    replace(hosted(rival.name, "bora", rival.measure, UNTUNED), metrics=first),
                )
            else:
                runs = dict.fromkeys(rival.tunings, partial(rival.measure, self._bench))
                yield (
                    rival.measure,
                    Side(f"{workload.name} on {rival.name}", rival.kind, first, rival.tunings, runs),
                )

    def _new_cluster(self, workload: Workload, runtime: Runtime) -> Cluster:
        folder = self._bench.scratch / f"{runtime}-{workload.name}-{next(self._bench.serial_numbers)}"
        cluster = workload.new_cluster(
            runtime, folder, workload.storm_cluster_settings if runtime == "storm" else {}
        )
        cluster.shares_classes = self._bench.in_bursts  # this speeds up only the client that submits
        return cluster

    def _results(self, workload: Workload, sides: Mapping[object, Side]) -> list[Result]:
        bora = sides["bora", workload.measure]

        def beside(name: str, side: Side, index: int, metric: Metric) -> Result:
            tuning, theirs = side.best(index)
            name += f", {tuning}" if len(side.tunings) > 1 else ""
            return Result(metric, theirs, bora.best(index)[1], bora.broken or side.broken, name)

        results = []
        if workload.storm_tunings:
            storm = sides["storm", workload.storm_measure or workload.measure]
            results += [beside("Storm", storm, *each) for each in enumerate(workload.metrics)]
        for rival in workload.rivals:
            side = sides[("bora", rival.measure) if isinstance(rival, Baseline) else rival.measure]
            if side.kind in self._kinds or rival.target is not None:
                results.append(beside(rival.name, side, 0, replace(workload.metrics[0], target=rival.target)))
        if not workload.storm_tunings:
            alone = list(enumerate(workload.metrics))[1 if results else 0 :]
            results += [Result(metric, [], bora.best(index)[1], bora.broken) for index, metric in alone]
        return results
