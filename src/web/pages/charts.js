// Figures over time.
import uPlot from "../vendor/uplot.js";
import { brief, clock, latency } from "./format.js";
import { choose } from "./place.js";
import { colourOf, themeEvents } from "./theme.js";
import { html, useEffect, useLayoutEffect, useRef } from "./view.js";
import { Card, Choice, Empty } from "./widgets.js";

export const SPANS = [
  { name: "5m", text: "5 minutes", tier: 0, ms: 300e3, stepMs: 1e3 },
  { name: "1h", text: "1 hour", tier: 1, ms: 3600e3, stepMs: 10e3 },
  { name: "1d", text: "1 day", tier: 2, ms: 86400e3, stepMs: 240e3 },
];
const HEIGHT = 190;
const LEAST_STEPS = 30;
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
).flat();

export const SpanChoice = ({ span }) =>
  html`<${Choice}
    label="Over"
    value=${span.name}
    options=${SPANS.map(({ name, text }) => [name, text])}
    onChange=${(name) => choose({ span: name })}
  />`;

export const historyOf = (live, name) => live.histories.find(({ of }) => of === name);

function optionsFor({ lines, show, isWhole, atLeast = 0 }, colours) {
  const axis = {
    stroke: () => colours.get("--quiet"),
    grid: { stroke: () => colours.get("--line"), width: 1 },
    ticks: { show: false },
    font: "12px system-ui, sans-serif",
  };
  // With no pointer over the chart, the legend has the latest figures.
  const latest = (format) => (plot, value, series, index) =>
    format(index == null ? plot.data[series].at(-1) : value);
  const paths = { steps: uPlot.paths.stepped({ align: 1 }), bars: uPlot.paths.bars({ size: [0.6, 8, 2] }) };
  const times = (plot, ticks, _axis, _space, step) =>
    ticks.map((ms) => clock(ms).slice(0, step < 60e3 ? 8 : 5));
  return {
    width: 300,
    height: HEIGHT,
    ms: 1,
    padding: [10, 28, 0, 0],
    cursor: { drag: { x: false, y: false }, y: false },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.1, atLeast) || 1] } },
    axes: [
      { ...axis, size: 28, space: 85, values: times },
      { ...axis, size: 68, values: (_, ticks) => ticks.map(show), ...(isWhole && { incrs: WHOLE_STEPS }) },
    ],
    series: [
      { label: "At", value: latest((ms) => clock(ms).slice(0, 8)) },
      ...lines.map(({ label, colour, dash, shape }) => ({
        label,
        dash,
        width: shape === "bars" ? 0 : 1.75,
        stroke: () => colours.get(colour),
        fill: shape === "bars" ? () => colours.get(colour) : undefined,
        paths: paths[shape],
        points: { show: false, filter: (plot, series) => lonePoints(plot.data[series]), size: 4 },
        value: latest(show),
      })),
    ],
  };
}

/** No line would show these. */
function lonePoints(values) {
  return [...values.keys()].filter(
    (i) => values[i] != null && values[i - 1] == null && values[i + 1] == null,
  );
}

/** A line is {label, values, colour, dash, shape}, with a value for each of `times`. */
function Plot(props) {
  const { title, times, lines, span, nowMs, show } = props;
  const box = useRef();
  const plot = useRef();
  useLayoutEffect(() => {
    const colours = new Map();
    const readColours = () =>
      ["--quiet", "--line", ...lines.map(({ colour }) => colour)].forEach((name) =>
        colours.set(name, colourOf(name)),
      );
    readColours();
    const made = (plot.current = new uPlot(
      { ...optionsFor(props, colours), width: box.current.clientWidth },
      [[], ...lines.map(() => [])],
      box.current,
    ));
    const repaint = () => {
      readColours();
      made.redraw(false, true);
    };
    const resizes = new ResizeObserver(([{ contentRect }]) =>
      made.setSize({ width: contentRect.width, height: HEIGHT }),
    );
    resizes.observe(box.current);
    themeEvents.addEventListener("change", repaint);
    return () => {
      themeEvents.removeEventListener("change", repaint);
      resizes.disconnect();
      made.destroy();
    };
  }, [JSON.stringify(lines.map(({ label }) => label))]);

  useEffect(() => {
    // A young topology fills the width, and then the window slides.
    const min = Math.min(Math.max(nowMs - span.ms, times[0]), nowMs - LEAST_STEPS * span.stepMs);
    plot.current.batch(() => {
      plot.current.setData([times, ...lines.map(({ values }) => values)], false);
      plot.current.setScale("x", { min, max: nowMs });
    });
    plot.current.setLegend({ idx: plot.current.cursor.idx ?? null });
  });
  const summary = lines.map(({ label, values }) => `${label} ${show(values.at(-1))}`).join(", ");
  return html`<div class="plot" ref=${box} role="img" aria-label="${title}: ${summary}" />`;
}

/** `none` says why there may be nothing to draw. */
export function Chart({
  live,
  history,
  lines,
  tools,
  none = "Nothing has been measured in this time.",
  ...rest
}) {
  const drawn = history?.time_ms.length > 0 ? lines(history) : [];
  const hasFigures = drawn.some(({ values }) => values.some((value) => value != null));
  const why =
    !history && live.history_is_full
      ? "The master's room for history is full."
      : drawn.length > 0
        ? none
        : "There is no history yet.";
  return html`<${Card} title=${rest.title} tools=${tools}>
    ${hasFigures
      ? html`<${Plot} ...${rest} times=${history.time_ms} lines=${drawn} nowMs=${live.time_ms} />`
      : html`<div class="plot"><${Empty}>${why}<//></div>`}
  <//>`;
}

export const ThroughputChart = ({ pace, ...rest }) =>
  html`<${Chart}
    title="Tuples a second"
    show=${brief}
    ...${rest}
    lines=${(history) => [
      { label: pace, values: history.per_second, colour: "--series-1" },
      { label: "Acked", values: history.acked_per_second, colour: "--series-2", dash: [6, 5] },
      { label: "Failed", values: history.failed_per_second, colour: "--bad" },
    ]}
  />`;

export const LatencyChart = (props) =>
  html`<${Chart}
    show=${latency}
    none="Nothing was acked in this time, so there is no latency."
    ...${props}
    lines=${(history) => [
      { label: "p50", values: history.latency_p50_ms, colour: "--series-1" },
      { label: "p95", values: history.latency_p95_ms, colour: "--series-2", dash: [6, 5] },
      { label: "p99", values: history.latency_p99_ms, colour: "--series-3" },
    ]}
  />`;
