// What a topology that sheds load is dropping.
import { latency, rate } from "./format.js";
import { html } from "./view.js";
import { Notice } from "./widgets.js";

const PLANNERS = new Map([
  ["local", "Each worker drops what it cannot take."],
  ["neighbours", "Workers drop what those downstream could not take."],
  ["global", "Workers drop by the master's plan."],
]);

/** The part of its input that a bolt has lately been given. Null for a spout, and while it is unknown. */
export function keptOf(live, { id, spout, counted_tasks }) {
  if (spout || !(counted_tasks > 0)) return null;
  return live.shedding.bolts.find((bolt) => bolt.id === id)?.kept ?? 1;
}

export function Shedding({ live: { shedding } }) {
  if (!shedding) return null;
  const bound = latency(shedding.bound_ms);
  const late = ({ id, lacks }) =>
    html`<${Notice} tone="bad" title="Late:">
      ${id} cannot keep the bound of ${bound}: it lacks ${lacks}, and may not drop enough.
    <//>`;
  return html`
    ${shedding.shed_per_second > 0 &&
    html`<${Notice} tone="warn" title="Shedding load:">
      tuples are dropped at ${rate(shedding.shed_per_second)}, to keep latency within ${bound}.
      ${" "}${PLANNERS.get(shedding.level)}
    <//>`}
    ${shedding.late.map(late)}
  `;
}
