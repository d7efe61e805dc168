// The commonest keys on their way to a bolt, from a short sample.
import { path, post, usePoll } from "./api.js";
import { count, legible, plural } from "./format.js";
import { choose } from "./place.js";
import { SilentWorkers } from "./tuples.js";
import { html, useEffect, useState } from "./view.js";
import { Bar, Card, Choice, Empty, Failure, figure, Table } from "./widgets.js";

const PERIOD_MS = 250;
const ROUNDS = 12;

export const isKeyed = (component) => component.inputs.some(({ grouping }) => grouping === "fields");

/** A busy worker's tap is full for part of the time, so what it saw stands for more. */
function merge(workers) {
  const keys = new Map();
  let [seen, total] = [0, 0];
  for (const { catch: answer } of workers.filter((worker) => worker.catch)) {
    const scale = Math.max(answer.open_ns / Math.max(answer.open_ns - answer.full_ns, 1), 1);
    const own = answer.tasks.reduce((sum, task) => sum + task.seen, 0);
    seen += own;
    total += own * scale;
    for (const { key_print, key, task, key_seen } of answer.commonest) {
      const sum = keys.get(key_print) ?? { key_print, key, task, seen: 0, weight: 0 };
      keys.set(key_print, { ...sum, seen: sum.seen + key_seen, weight: sum.weight + key_seen * scale });
    }
  }
  return { seen, keys: [...keys.values()].map((key) => ({ ...key, share: key.weight / total })) };
}

const COLUMNS = [
  { title: "Key", value: (row) => legible(row.key), style: "code" },
  figure(
    "Share of its tuples",
    "share",
    (share) => html`<${Bar} share=${share} text="${(share * 100).toFixed(1)}%" />`,
  ),
  figure("Seen", "seen", count),
  figure("Goes to task", "task"),
];

export function KeysPage({ place, live, graph }) {
  const keyed = graph.filter(isKeyed).map(({ id }) => id);
  const [likeliest] = useState(live.saturated);
  const component = [place.component, likeliest, keyed[0]].find((id) => keyed.includes(id));
  const [attempt, setAttempt] = useState(0);
  const [finished, setFinished] = useState(null);
  const sample = JSON.stringify([component, attempt]);
  const ask = async (before) => ({
    ...(await post(
      path`ui/topology/${live.id}/tap`,
      before?.next ?? { component, inputs: true, keys: true },
    )),
    round: (before?.round ?? 0) + 1,
  });
  const isDone = finished === sample;
  const { data, error } = usePoll(ask, [sample], component === undefined || isDone ? null : PERIOD_MS);
  useEffect(() => setFinished(data?.round >= ROUNDS ? sample : null), [data?.round >= ROUNDS, sample]);
  if (component === undefined)
    return html`<${Empty}>No bolt has a fields grouping, so there are no keys to count.<//>`;

  const { seen, keys } = merge(data?.workers ?? []);
  const tools = html` <span role="status"
      >${isDone ? `A sample of ${plural(seen, "tuple")}` : "Sampling…"}</span
    >
    <${Choice}
      label="Bolt"
      value=${component}
      options=${keyed.map((id) => [id])}
      onChange=${(id) => choose({ component: id })}
    />
    <button onClick=${() => setAttempt(attempt + 1)}>Sample again</button>`;
  const none = !isDone
    ? "Counting keys…"
    : seen === 0
      ? "No tuple came in three seconds."
      : "No key came twice, so none is hot.";
  return html`
    <${Failure} error=${error} /><${SilentWorkers} workers=${data?.workers} />
    <${Card} title="Hot keys" tools=${tools}>
      ${keys.length > 0
        ? html`<${Table}
            columns=${COLUMNS}
            rows=${keys}
            rowKey=${(row) => row.key_print}
            sortBy="Share of its tuples"
          />`
        : html`<${Empty}>${none}<//>`}
    <//>
  `;
}
