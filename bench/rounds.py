"""Runs the sides of a comparison in turn, round after round."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bench.results import Result, describe, median
from bench.workload import STORM_TUNINGS, UNTUNED, Baseline, Bench, Measure, Metric, Workload
from harness.cluster import Cluster, Settings, running
from harness.multi import Runtime
from harness.system import HarnessError, cpu_seconds

# After the first round a tuning is dropped if another has beaten it by this factor in every metric.
CLEAR_LEAD = 1.15

Run = Callable[[Settings], Sequence[float]]


class Clusters(contextlib.ExitStack):
    """Gives each round a new cluster, or else keeps Storm's, which is slow to start, while it fits."""

    def __init__(self, bench: Bench, keeps_storm: bool) -> None:
        super().__init__()
        self._bench = bench
        self._keeps_storm = keeps_storm
        self._kept: Cluster | None = None
        self._kept_for: object = None
        self.idle_seconds = self.idle_cpu_seconds = 0.0  # of the kept daemons, while other sides ran

    @contextlib.contextmanager
    def serving(self, workload: Workload, runtime: Runtime, measure: Measure) -> Iterator[Run]:
        if runtime == "storm" and self._keeps_storm:
            yield partial(measure, self._bench, self._keep(workload))
        else:
            with running(self._new(workload, runtime)) as cluster:
                yield partial(measure, self._bench, cluster)

    @contextlib.contextmanager
    def storm_idling(self) -> Iterator[None]:
        daemons = self._kept.daemon_processes() if self._kept else []
        start, cpu = time.monotonic(), sum(map(cpu_seconds, daemons))
        yield
        if daemons:
            self.idle_seconds += time.monotonic() - start
            self.idle_cpu_seconds += sum(map(cpu_seconds, daemons)) - cpu

    def close(self) -> None:
        self._kept = self._kept_for = None
        super().close()

    def _keep(self, workload: Workload) -> Cluster:
        recipe = (workload.new_cluster, workload.storm_cluster_settings)
        if self._kept is None or recipe != self._kept_for:
            self.close()
            self._kept, self._kept_for = self.enter_context(running(self._new(workload, "storm"))), recipe
        return self._kept

    def _new(self, workload: Workload, runtime: Runtime) -> Cluster:
        folder = self._bench.scratch / f"{runtime}-{workload.name}-{next(self._bench.serial_numbers)}"
        cluster = workload.new_cluster(
            runtime, folder, workload.storm_cluster_settings if runtime == "storm" else {}
        )
        cluster.shares_classes = self._keeps_storm  # only the client that submits is affected
        return cluster


@dataclass
class Side:
    """One contender's figures for one job: for each tuning, those of every round."""

    title: str
    kind: str
    metrics: Sequence[Metric]
    tunings: Mapping[str, Settings]
    prepare: Callable[[], contextlib.AbstractContextManager[Run]]
    rounds: dict[str, list[Sequence[float]]] = field(default_factory=dict)
    broken: bool = False

    def run_round(self) -> None:
        with self.prepare() as run:
            for name in self.contending():
                print(f"{self.title}, {name}: ", end="", file=sys.stderr, flush=True)
                start = time.monotonic()
                figures = run(self.tunings[name])
                shown = ", ".join(describe(m, x) for m, x in zip(self.metrics, figures, strict=True))
                print(f"{shown} [{time.monotonic() - start:.0f} s]", file=sys.stderr)
                self.rounds.setdefault(name, []).append(figures)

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

    def _leads(self, leader: Sequence[float], other: Sequence[float]) -> bool:
        return all(
            first > CLEAR_LEAD * second if metric.higher_is_better else CLEAR_LEAD * first < second
            for metric, first, second in zip(self.metrics, leader, other, strict=True)
        )


class Contest:
    """Workloads that follow each other and have a side in common take their rounds together, and share it."""

    def __init__(self, bench: Bench, clusters: Clusters, kinds: Collection[str]) -> None:
        self._bench = bench
        self._clusters = clusters
        self._kinds = kinds

    def run(
        self, workloads: Sequence[Workload], rounds: int | None
    ) -> Iterator[tuple[Workload, list[Result]]]:
        for group, sides in self._groups(workloads):
            chosen = [side for side in sides.values() if side.kind in self._kinds]
            for _ in range(rounds or max(workload.rounds for workload in group)):
                for side in chosen:
                    self._take_turn(side)
            for workload in group:
                yield workload, self._results(workload, sides)

    def _take_turn(self, side: Side) -> None:
        if side.broken:
            return
        try:
            with contextlib.nullcontext() if side.kind == "storm" else self._clusters.storm_idling():
                side.run_round()
        except HarnessError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            side.broken = True
            self._clusters.close()  # the failed topology may still be running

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

        def hosted(
            name: str, runtime: Runtime, measure: Measure, tunings: Mapping[str, Settings]
        ) -> tuple[object, Side]:
            prepare = partial(self._clusters.serving, workload, runtime, measure)
            return (runtime, measure), Side(
                f"{workload.name} on {name}", runtime, workload.metrics, tunings, prepare
            )

        if tunings := {name: STORM_TUNINGS[name] for name in workload.storm_tunings}:
            yield hosted("Storm", "storm", workload.storm_measure or workload.measure, tunings)
        yield hosted("Bora", "bora", workload.measure, UNTUNED)
        for rival in workload.rivals:
            if isinstance(rival, Baseline):
                yield hosted(rival.name, "bora", rival.measure, UNTUNED)
            else:
                prepare = partial(contextlib.nullcontext, partial(rival.measure, self._bench))
                title = f"{workload.name} on {rival.name}"
                yield rival.measure, Side(title, rival.kind, workload.metrics, rival.tunings, prepare)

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
        elif not workload.rivals:
            results += [Result(m, [], bora.best(i)[1], bora.broken) for i, m in enumerate(workload.metrics)]
        for rival in workload.rivals:
            side = sides[("bora", rival.measure) if isinstance(rival, Baseline) else rival.measure]
            if side.kind in self._kinds or rival.target is not None:
                results.append(beside(rival.name, side, 0, replace(workload.metrics[0], target=rival.target)))
        return results
