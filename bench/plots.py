"""Redraws the plots in docs/plots from the figures that `bench/run --record` has kept there."""

import argparse
import itertools
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bench import figures, load
from bench.results import Result, median

Data = Mapping[str, Any]

# On a clear background, these can be read on white and on black, and told apart by the colour-blind.
INK = "#7d8590"
LOOKS = [("#2f81f7", "o", "-"), ("#d9730d", "s", "--"), ("#1a9e77", "^", ":")]
APPROACHES = {"elastic": "Elastic executors", "static": "Static", "repartitioned": "Repartitioner"}
STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "grid.color": INK,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "bora",
}
PLAIN = FuncFormatter(lambda value, _: f"{value:,g}")
LATENCIES = {"mean_millis": "Mean latency", "p99_millis": "p99 latency"}


def new_figure(title: str) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    figure.suptitle(title)
    return figure


def describe(data: Data) -> str:
    return f"{data['cores']} cores, emulated by a wait of {data['micros'] / 1000:g} ms for each tuple"


def add_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def scale(axes: Axes, kind: str) -> None:
    if kind in LATENCIES:
        axes.set(yscale="log", ylabel="ms")
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 1), high)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set(ylim=(0, 1.05 * axes.get_ylim()[1]), ylabel="Tuples a second")
    axes.yaxis.set_major_formatter(PLAIN)


def draw_lines(axes: Axes, data: Data, kind: str, points: Sequence[float]) -> None:
    for (approach, label), (colour, marker, dashes) in zip(APPROACHES.items(), LOOKS, strict=True):
        axes.plot(points, data[approach][kind], color=colour, marker=marker, linestyle=dashes, label=label)
    axes.set_xticks(points)
    axes.xaxis.set_major_formatter(PLAIN)
    scale(axes, kind)


def draw_bars(axes: Axes, groups: Mapping[str, Data], kind: str) -> None:
    """Each group's last point."""
    for offset, (approach, label) in enumerate(APPROACHES.items()):
        places = [4 * group + offset - 1 for group in range(len(groups))]
        heights = [data[approach][kind][-1] for data in groups.values()]
        axes.bar(places, heights, color=LOOKS[offset][0], label=label)
    axes.set_xticks(range(0, 4 * len(groups), 4), list(groups))
    scale(axes, kind)


def micro(data: Data) -> Figure:
    figure = new_figure(f"The micro-benchmark: {describe(data)}")
    titles = {kind: f"{title} at {data['offered']:,}/s" for kind, title in LATENCIES.items()}
    for axes, (kind, title) in zip(
        figure.subplots(1, 3), {"per_second": "At saturation", **titles}.items(), strict=True
    ):
        draw_lines(axes, data, kind, data["reshuffles"])
        axes.set(title=title, xlabel="Reshuffles a minute")
    add_legend(figure, axes)
    return figure


def exchange(data: Data) -> Figure:
    figure = new_figure(f"The stock exchange: {describe(data)}")
    throughput, *latencies = figure.subplots(1, 3)
    draw_bars(throughput, {"": data}, "per_second")
    throughput.set(title="At saturation", ylabel="Orders a second", xticks=[])
    for axes, (kind, title) in zip(latencies, LATENCIES.items(), strict=True):
        draw_lines(axes, data, kind, data["offered"])
        axes.set(title=title, xlabel="Orders offered a second")
    add_legend(figure, axes)
    return figure


def scales(*runs: Data) -> Figure:
    figure = new_figure("The micro-benchmark with more skew or more cores, which are emulated by waiting")
    throughput, latency = figure.subplots(1, 2)
    names = [f"{data['cores']} cores, {data['micros'] / 1000:g} ms\nZipf {data['skew']}" for data in runs]
    draw_bars(throughput, dict(zip(names, runs, strict=True)), "per_second")
    loads = {f"{name}\nat {data['offered']:,}/s": data for name, data in zip(names, runs, strict=True)}
    draw_bars(latency, loads, "mean_millis")
    throughput.set(title="At saturation")
    latency.set(title="Mean latency")
    add_legend(figure, throughput)
    return figure


def lanes(data: Data) -> Figure:
    figure = new_figure(f"Two workers share {data['budget']} lanes, whose cores are emulated by waiting")
    axes, phase = figure.subplots(), data["phase_seconds"]
    span = (-phase / 8, phase * len(data["lanes"]))
    for number, ((bolt, changes), (colour, _, dashes)) in enumerate(
        zip(data["lanes"].items(), LOOKS, strict=True)
    ):
        times, counts = zip((span[0], 1), *changes, strict=True)
        times = (*itertools.accumulate(times, max), max(span[1], *times))
        axes.step(
            times, [*counts, counts[-1]], dashes, where="post", color=colour, lw=2, label=f"Bolt {bolt}"
        )
        axes.axvline(number * phase, color=INK, lw=0.5)
        axes.text((number + 0.5) * phase, data["budget"] - 1, f"{bolt} is the bottleneck", ha="center")
    axes.set(xlim=span, ylim=(0, data["budget"]), xlabel="Seconds", ylabel="Lanes")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure, axes)
    return figure


def latency_against_load(data: Data) -> Figure:
    figure = new_figure("The acked Java chain, from due time to ack: medians and ranges, while it keeps up")
    results = list(map(Result.from_record, data["rows"]))
    panels = figure.subplots(1, len(load.PERCENTILES), sharey=True)
    for place, (axes, percentile) in enumerate(zip(panels, load.PERCENTILES, strict=True)):
        its = results[place :: len(load.PERCENTILES)]
        sides = {
            "Bora": [row.ours for row in its],
            "Storm, at its better tuning": [row.theirs for row in its],
        }
        for (label, runs), (colour, marker, dashes) in zip(sides.items(), LOOKS, strict=False):
            middles = [median(each) or math.inf for each in runs]
            axes.plot(load.RATES, middles, color=colour, marker=marker, linestyle=dashes, label=label)
            for offered, middle, each in zip(load.RATES, middles, runs, strict=True):
                if math.isfinite(middle):
                    axes.vlines(offered, min(each), max(filter(math.isfinite, each)), color=colour, lw=1)
        axes.set(title=percentile, xscale="log", yscale="log", xlabel="Tuples offered a second")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
        axes.yaxis.set_major_formatter(PLAIN)
        axes.yaxis.set_minor_formatter(NullFormatter())
    panels[0].set(ylabel="ms")
    add_legend(figure, panels[0])
    return figure


# Each plot, with the workloads that it is drawn from.
PLOTS: Mapping[str, tuple[Callable[..., Figure], Sequence[str]]] = {
    "micro": (micro, ["micro"]),
    "scales": (scales, ["micro", "skew", "cores"]),
    "exchange": (exchange, ["exchange"]),
    "lanes": (lanes, ["moving"]),
    "load": (latency_against_load, ["load/chain"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/plot", description=__doc__)
    parser.add_argument("--png", type=Path, metavar="FOLDER", help="also draw them there, on white and black")
    previews = parser.parse_args().png
    recorded = figures.load()
    if missing := sorted({name for _, names in PLOTS.values() for name in names} - recorded.keys()):
        sys.exit(
            f"bench/plot: {figures.FILE} lacks {', '.join(missing)}: "
            "run `bench/run paper --record`, `bench/run elastic moving --record` "
            "and `bench/run load --record`"
        )
    style.use(STYLE)
    for name, (draw, workloads) in PLOTS.items():
        figure = draw(*(recorded[workload] for workload in workloads))
        figure.savefig(figures.PLOTS / f"{name}.svg", metadata={"Date": None, "Creator": None})
        if previews:
            previews.mkdir(parents=True, exist_ok=True)
            for colour in ("white", "black"):
                figure.set_facecolor(colour)
                for axes in figure.axes:
                    axes.set_facecolor(colour)
                figure.savefig(previews / f"{name}-{colour}.png", transparent=False)


if __name__ == "__main__":
    main()
