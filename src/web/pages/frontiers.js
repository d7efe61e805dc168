// How far each bolt's logical time has come, and what holds it back.
import { bytes, duration } from "./format.js";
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

// In a topology with a delay bound.
export function Replicas({ live }) {
  if (!live.replicas) return null;
  const columns = [
    { title: "Task", value: (row) => `${row.id}:${row.task}`, style: "name" },
    { title: "Replica", value: (row) => row.replica, isNumber: true },
    { title: "Worker", value: (row) => `${row.host}:${row.port}` },
    {
      title: "State",
      value: (row) => row.state,
      show: (state) => (state === "stable" ? state : html`<${Badge} tone="warn">${state}<//>`),
    },
    {
      title: "Stable before",
      value: (row) => row.stable_before ?? "end",
      hint: "Its results of earlier epochs will not change",
      isNumber: true,
    },
    { title: "Held", value: (row) => row.held_bytes, show: bytes, isNumber: true },
    { title: "Remark", value: (row) => row.remark ?? "" },
  ];
  return html`<${Card} title="Replicas">
    <${Table}
      columns=${columns}
      rows=${live.replicas}
      rowKey=${(row) => `${row.task}.${row.replica}`}
      isPlain
    />
  <//>`;
}
