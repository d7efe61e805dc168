// How far each bolt's logical time has come, and what holds it back.
import { duration } from "./format.js";
import { link } from "./place.js";
import { html } from "./view.js";
import { Badge, Card, Table } from "./widgets.js";

const LONG_STILL_MS = 10000;

function stillness(ms) {
  if (ms == null) return duration(null);
  const text = duration(Math.floor(ms / 1000));
  return ms >= LONG_STILL_MS ? html`<${Badge} tone="warn">${text}<//>` : text;
}

export function Frontiers({ live, span }) {
  if (!live.time) return null;
  const linked = (id, text) =>
    html`<a href=${link({ page: "component", topology: live.id, component: id, span })}>${text}</a>`;
  const columns = [
    { title: "Bolt", value: (row) => row.id, show: (id) => linked(id, id), style: "name" },
    {
      title: "Frontier",
      value: (row) => row.time ?? "end",
      hint: "No tuple with an earlier time is still to come",
      isNumber: true,
    },
    { title: "Still for", value: (row) => row.still_ms, show: stillness, isNumber: true },
    {
      title: "What holds it",
      value: (row) => row.reason,
      show: (reason, row) => (reason ? linked(row.held_by, reason) : "Every input has closed"),
    },
  ];
  return html`<${Card} title="Frontiers">
    <${Table} columns=${columns} rows=${live.time.frontiers} rowKey=${(row) => row.id} isPlain />
  <//>`;
}
