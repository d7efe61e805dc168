// The front page: every topology, supervisor and master.
import { get, usePoll } from "./api.js";
import { count, duration, latency, rate } from "./format.js";
import { link, useTitle } from "./place.js";
import { hasRivals, Shares, sharesOf } from "./shares.js";
import { html } from "./view.js";
import {
  address,
  Badge,
  Bar,
  Card,
  Empty,
  Failure,
  figure,
  Loading,
  State,
  Table,
  Tiles,
} from "./widgets.js";

const ofSpouts = (title, key, show, hint) => ({
  title,
  value: (row) => row.total?.[key],
  show,
  hint,
  isNumber: true,
});

function finding({ health, remark, shortfall, saturated, bottleneck, shedding }) {
  if (health !== "healthy") return remark;
  if (shedding?.shed_per_second > 0) return `sheds load: ${rate(shedding.shed_per_second)} dropped`;
  if (bottleneck?.verdict === "share") return "its share of the cores is the limit";
  return saturated != null ? `${saturated} is the bottleneck` : shortfall;
}

const TOPOLOGY_COLUMNS = [
  {
    title: "Name",
    value: (row) => row.name,
    show: (name, row) => html`<a href=${link({ page: "topology", topology: row.id })}>${name}</a>`,
    style: "name",
  },
  {
    title: "State",
    value: (row) => row.health + row.status,
    show: (_, row) => html`<${State} ...${row} />`,
    style: "tight",
  },
  ofSpouts("Emitted", "per_second", rate, "By its spouts"),
  ofSpouts(
    "Failed",
    "failed_per_second",
    (failed) => html`<span class=${failed > 0 ? "bad" : ""}>${rate(failed)}</span>`,
  ),
  ofSpouts("p99", "latency_p99_ms", latency, "From a spout's emit to the ack of its tree"),
  figure("Workers", "n_workers", count),
  figure("Tasks", "n_tasks", count),
  figure("Uptime", "uptime_secs", duration),
  { title: "Attention", value: (row) => finding(row) ?? "", style: "prose" },
];

const usage = (title, used, total, hint) => ({
  title,
  hint,
  isNumber: true,
  value: (row) => row[used] / (row[total] || 1),
  show: (share, row) => html`<${Bar} share=${share} text="${count(row[used])} of ${count(row[total])}" />`,
});

const SUPERVISOR_COLUMNS = [
  {
    title: "Host",
    value: (row) => row.host,
    show: (host, row) =>
      html`<a href=${link({ page: "supervisor", id: row.id })}>${host}</a> ${row.blacklisted &&
        html`<${Badge} tone="bad">blacklisted<//>`}`,
    style: "name",
  },
  usage("Slots", "used_slots", "slots"),
  usage(
    "CPU % assigned",
    "used_cpu_percent",
    "cpu_percent",
    "What topologies ask for, and not a measurement",
  ),
  usage(
    "Memory MB assigned",
    "used_memory_mb",
    "memory_mb",
    "What topologies ask for, and not a measurement",
  ),
  figure("Uptime", "uptime_secs", duration),
  { title: "Version", value: (row) => row.version },
];

const MASTER_COLUMNS = [
  { title: "Address", value: address },
  { title: "Role", value: (row) => (row.leader ? "leader" : "standby") },
  figure("Uptime", "uptime_secs", duration),
];

function Cluster({ topologies, supervisors, masters }) {
  const sum = (rows, of) => rows.reduce((total, row) => total + (of(row) ?? 0), 0);
  const nUnwell = sum(topologies, (row) => row.health !== "healthy");
  return html`
    <${Tiles}
      tiles=${[
        ["Topologies", count(topologies.length)],
        ["Not healthy", count(nUnwell), nUnwell > 0 ? "bad" : ""],
        ["Emitted by spouts", rate(sum(topologies, (row) => row.total?.per_second))],
        ["Supervisors", count(supervisors.length)],
        [
          "Slots in use",
          `${sum(supervisors, (row) => row.used_slots)} of ${sum(supervisors, (row) => row.slots)}`,
        ],
      ]}
    />
    <${Card} title="Topologies">
      ${topologies.length > 0
        ? html`<${Table}
            columns=${TOPOLOGY_COLUMNS}
            rows=${topologies}
            rowKey=${(row) => row.id}
            sortBy="Name"
          />`
        : html`<${Empty}
            >No topology is running. Submit one with <code>bora submit</code> or <code>storm jar</code>.<//
          >`}
    <//>
    <${Card} title="Supervisors">
      ${supervisors.length > 0
        ? html`<${Table} columns=${SUPERVISOR_COLUMNS} rows=${supervisors} rowKey=${(row) => row.id} />`
        : html`<${Empty}
            >No supervisor is registered. Start <code>bora supervisor</code> with this cluster's ZooKeeper
            settings.<//
          >`}
    <//>
    <${Shares} rows=${sharesOf(topologies).filter(hasRivals)} />
    <${Card} title="Masters"><${Table} columns=${MASTER_COLUMNS} rows=${masters} rowKey=${address} /><//>
  `;
}

export function ClusterPage() {
  useTitle("Cluster");
  const { data, error } = usePoll(() => get("ui/cluster"), [], 1000);
  return html`
    <div class="heading">
      <h1>Cluster</h1>
      ${data && html`<span class="quiet">Bora ${data.version}</span>`}
    </div>
    <${Failure} error=${error} isStale=${data} />
    ${data
      ? html`<div class=${error ? "stale" : ""}><${Cluster} ...${data} /></div>`
      : html`<${Loading} error=${error} />`}
  `;
}
