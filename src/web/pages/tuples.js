// A live sample of a stream.
import { path, post, usePoll } from "./api.js";
import { clock, legible } from "./format.js";
import { choose } from "./place.js";
import { html, useState } from "./view.js";
import { address, Card, Choice, Empty, Failure, Notice, Table } from "./widgets.js";

const PERIOD_MS = 1000;
const MOST_PER_ROUND = 20;
const MOST_KEPT = 200;
const LONGEST_VALUE = 2000;

export function SilentWorkers({ workers = [] }) {
  const silent = workers.filter((worker) => !worker.catch).map(address);
  return (
    silent.length > 0 &&
    html`<${Notice} tone="warn" title="Not sampled:">${silent.join(", ")} did not answer.<//>`
  );
}

async function askTap(id, question, before) {
  const { next, workers } = await post(path`ui/topology/${id}/tap`, before?.next ?? question);
  const caught = workers
    .flatMap((worker) => worker.catch?.tuples ?? [])
    .sort((a, b) => a.time_ms - b.time_ms);
  const first = (before?.tuples[0]?.serial ?? 0) + 1;
  // A run of them, since a stride could fall in step with a pattern.
  const fresh = caught.slice(-MOST_PER_ROUND).map((tuple, i) => ({ ...tuple, serial: first + i }));
  const isPartial =
    before?.isPartial || caught.length > fresh.length || workers.some((worker) => worker.catch?.overflowed);
  return {
    next,
    workers,
    isPartial,
    tuples: [...fresh.reverse(), ...(before?.tuples ?? [])].slice(0, MOST_KEPT),
  };
}

function showValue({ field, text }) {
  const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
  return html`<span class="value"><span class="quiet">${field}=</span>${legible(shown)}</span> `;
}

const COLUMNS = [
  { title: "Time", value: (row) => clock(row.time_ms), style: "tight" },
  { title: "From", value: (row) => `${row.component}:${row.task}`, style: "tight" },
  { title: "Stream", value: (row) => row.stream, style: "tight" },
  { title: "To tasks", value: (row) => row.targets.join(", ") || "none", style: "list" },
  { title: "Values", value: (row) => row.values, show: (values) => values.map(showValue), style: "code" },
];

export function TuplesPage({ place, live, graph }) {
  const component =
    graph.find(({ id }) => id === place.component) ?? graph.find(({ spout }) => spout) ?? graph[0];
  const sides = [
    ...(component.streams.length > 0 ? [["emits", "What it emits"]] : []),
    ...(component.inputs.length > 0 ? [["inputs", "What it is sent"]] : []),
  ];
  const [side] = sides.find(([name]) => name === place.side) ?? sides[0] ?? [];
  const inputs = side === "inputs";
  const streams = inputs ? [...new Set(component.inputs.map(({ stream }) => stream))] : component.streams;
  const stream = streams.find((name) => name === place.stream);
  const question = { component: component.id, inputs, stream, most: MOST_PER_ROUND };
  const [isPaused, setPaused] = useState(false);
  const { data, error } = usePoll(
    (before) => askTap(live.id, question, before),
    [question],
    isPaused || !side ? null : PERIOD_MS,
  );
  const pick = (choices) => {
    setPaused(false);
    choose(choices);
  };

  const tools = html` <${Choice}
      label="Component"
      value=${component.id}
      options=${graph.map(({ id }) => [id])}
      onChange=${(id) => pick({ component: id, side: null, stream: null })}
    />
    <${Choice}
      label="Show"
      value=${side}
      options=${sides}
      onChange=${(name) => pick({ side: name, stream: null })}
    />
    <${Choice}
      label="Stream"
      value=${stream ?? ""}
      options=${[["", "All"], ...streams.map((name) => [name])]}
      onChange=${(name) => pick({ stream: name })}
    />
    <button onClick=${() => setPaused(!isPaused)}>${isPaused ? "Resume" : "Pause"}</button>`;
  const none = !side
    ? "It has no streams."
    : isPaused
      ? "Paused."
      : live.status === "ACTIVE"
        ? "Waiting for tuples…"
        : "Waiting for tuples, though the spouts are paused…";
  return html`
    <${Failure} error=${error} /><${SilentWorkers} workers=${data?.workers} />
    <${Card} title=${data?.isPartial ? "A sample of the tuples" : "Tuples"} tools=${tools}>
      ${data?.tuples.length > 0
        ? html`<${Table} columns=${COLUMNS} rows=${data.tuples} rowKey=${(row) => row.serial} isPlain />`
        : html`<${Empty}>${none}<//>`}
    <//>
  `;
}
