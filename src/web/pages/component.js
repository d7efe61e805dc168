// One spout or bolt.
import { Chart, historyOf, LatencyChart, SpanChoice, ThroughputChart } from "./charts.js";
import { ErrorList } from "./errors.js";
import { brief, count, latency, percent, plural, rate, sentence } from "./format.js";
import { groupingOf } from "./graph.js";
import { isKeyed } from "./keys.js";
import { figuresOf, Verdict } from "./overview.js";
import { link } from "./place.js";
import { keptOf } from "./shedding.js";
import { html } from "./view.js";
import { address, Badge, Bar, Card, Empty, figure, Loading, Notice, Table, Tiles } from "./widgets.js";

function Tasks({ live, component }) {
  const logsOf = (task) => link({ page: "logs", topology: live.id, component: component.id, task });
  const columns = [
    {
      title: "Task",
      value: (row) => row.task,
      show: (task) => html`<a href=${logsOf(task)} title="Its log">${task}</a>`,
    },
    { title: "Worker", value: address },
    figure("Rate", "per_second", rate),
    figure("Busy", "busy", (busy) => html`<${Bar} share=${busy} isLoad />`),
    ...(component.spout ? [] : [figure("Queued", "queued", count)]),
  ];
  const isCut = live.tasks?.length < component.counted_tasks;
  return html`<${Card}
    title="Tasks"
    tools=${isCut && `The busiest ${live.tasks.length} of ${count(component.counted_tasks)}`}
  >
    ${!live.tasks
      ? html`<${Loading} />`
      : live.tasks.length === 0
        ? html`<${Empty}>None of its workers answers.<//>`
        : html`<${Table} columns=${columns} rows=${live.tasks} rowKey=${(row) => row.task} sortBy="Task" />`}
  <//>`;
}

function Inputs({ live, component }) {
  const flowOf = ({ source, stream }) =>
    live.edges.find(
      (edge) => edge.source === source && edge.stream === stream && edge.target === component.id,
    );
  const columns = [
    {
      title: "From",
      value: (row) => row.source,
      show: (id) => html`<a href=${link({ page: "component", topology: live.id, component: id })}>${id}</a>`,
      style: "name",
    },
    { title: "Stream", value: (row) => row.stream, style: "name" },
    { title: "Grouping", value: groupingOf, style: "name" },
    figure(
      "Rate",
      "per_second",
      (value, row) => html`${row.full && html`<${Badge} tone="warn">full<//>`} ${rate(value)}`,
    ),
  ];
  const rows = component.inputs.map((input) => ({ ...input, ...flowOf(input) }));
  return html`<${Card} title="Inputs"
    ><${Table} columns=${columns} rows=${rows} rowKey=${(row) => JSON.stringify([row.source, row.stream])}
  /><//>`;
}

const METRIC_COLUMNS = [
  { title: "Name", value: ([name]) => name, style: "name" },
  { title: "Value", value: ([, value]) => value, isNumber: true },
];

export function ComponentPage({ place, live, graph, errors, span }) {
  const known = graph.find(({ id }) => id === place.component);
  const to = (page) => link({ page, topology: live.id, component: place.component });
  if (!known)
    return html`<${Empty}
      >${live.name} has no such component.
      <a href=${link({ page: "topology", topology: live.id })}>Its overview</a> lists them.<//
    >`;
  const component = figuresOf(live, known);
  const { id, spout } = component;
  const charts = { live, span, history: historyOf(live, id) };
  const ownErrors = errors?.filter((error) => error.component === id) ?? [];
  const waiting = spout ? "Pending trees" : "Queued tuples";
  return html`
    <div class="heading lesser">
      <h2>${id}</h2>
      <span class="quiet"
        >a ${spout ? "spout" : "bolt"} of
        ${plural(component.tasks, "task")}${component.lanes > 0 &&
        ` on ${plural(component.lanes, "thread")}`}</span
      >
      <div class="tools">
        <a href=${to("tuples")}>Its tuples</a>
        ${isKeyed(known) && html`<a href=${to("keys")}>Its hot keys</a>`}
        <a href=${to("logs")}>Its logs</a>
        <${SpanChoice} span=${span} />
      </div>
    </div>
    ${live.bottleneck?.component === id && html`<${Verdict} live=${live} />`}
    ${component.failure &&
    html`<${Notice} tone="warn" title="Restarted ${plural(component.restarts, "time")}:"
      >${sentence(component.failure)}<//
    >`}
    <${Tiles}
      tiles=${[
        [spout ? "Emitted" : "Executed", rate(component.per_second)],
        ["Failed", rate(component.failed_per_second), component.failed_per_second > 0 ? "bad" : ""],
        ...(live.shedding && !spout
          ? [
              ["Dropped", rate(component.shed_per_second)],
              ["Kept", percent(keptOf(live, component))],
            ]
          : []),
        ["Busy", percent(component.busy)],
        [waiting, count(component.waiting)],
        ["Latency p50", latency(component.latency_p50_ms)],
        ["Latency p99", latency(component.latency_p99_ms)],
      ]}
    />
    <div class="pair">
      <${ThroughputChart} pace=${spout ? "Emitted" : "Executed"} ...${charts} />
      <${LatencyChart}
        title=${spout ? "Latency from emit to ack" : "Latency from taking a tuple to acking it"}
        ...${charts}
      />
      <${Chart}
        title="Busy"
        show=${percent}
        atLeast=${1}
        ...${charts}
        lines=${(history) => [{ label: "Busy", values: history.busy, colour: "--series-1" }]}
      />
      <${Chart}
        title=${waiting}
        show=${brief}
        isWhole
        atLeast=${4}
        ...${charts}
        lines=${(history) => [{ label: waiting, values: history.waiting, colour: "--series-3" }]}
      />
    </div>
    ${component.inputs.length > 0 && html`<${Inputs} live=${live} component=${component} />`}
    <${Tasks} live=${live} component=${component} />
    ${component.metrics &&
    html`<${Card} title="Its own metrics"
      ><${Table}
        columns=${METRIC_COLUMNS}
        rows=${Object.entries(component.metrics)}
        rowKey=${([name]) => name}
        sortBy="Name"
    /><//>`}
    ${ownErrors.length > 0 &&
    html`<${Card} title="Errors"><${ErrorList} errors=${ownErrors} live=${live} /><//>`}
  `;
}
