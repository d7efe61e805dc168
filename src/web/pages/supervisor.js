// One supervisor, and the workers in its slots.
import { get, path, usePoll } from "./api.js";
import { count, duration } from "./format.js";
import { link, useTitle } from "./place.js";
import { Shares, sharesOf } from "./shares.js";
import { html } from "./view.js";
import { Card, Empty, Failure, figure, Loading, Table, Tiles } from "./widgets.js";

const COLUMNS = [
  { title: "Slot", value: (row) => row.port },
  {
    title: "Topology",
    value: (row) => row.topologyName,
    show: (name, row) => html`<a href=${link({ page: "workers", topology: row.topologyId })}>${name}</a>`,
    style: "name",
  },
  figure("Executors", "executorsTotal", count),
  figure("Uptime", "uptimeSeconds", duration),
  {
    title: "Components",
    value: (row) =>
      Object.keys(row.componentNumTasks ?? {})
        .sort()
        .join(", "),
    style: "prose",
  },
];

export function SupervisorPage({ id }) {
  const { data, error } = usePoll(() => get(path`api/v1/supervisor?id=${id}`), [id], 3000);
  const { data: cluster } = usePoll(() => get("ui/cluster"), [], 1000);
  const isGone = error?.status === 404;
  const node = isGone ? null : data?.supervisors[0];
  useTitle(node?.host ?? "Supervisor");
  return html`
    <div class="heading">
      <h1>${node?.host ?? "Supervisor"}</h1>
      <span class="quiet">${id}</span>
    </div>
    <${Failure} error=${!isGone && error} isStale=${data} />
    ${!data && html`<${Loading} error=${error} />`}
    ${isGone &&
    html`<${Empty}>This supervisor is not registered. See <a href=${link({})}>those that are</a>.<//>`}
    ${node &&
    html` <${Tiles}
        tiles=${[
          ["Slots in use", `${node.slotsUsed} of ${node.slotsTotal}`],
          ["CPU % assigned", `${count(node.usedCpu)} of ${count(node.totalCpu)}`],
          ["Memory MB assigned", `${count(node.usedMem)} of ${count(node.totalMem)}`],
          ["Uptime", duration(node.uptimeSeconds)],
        ]}
      />
      <${Card} title="Workers">
        ${data.workers.length > 0
          ? html`<${Table}
              columns=${COLUMNS}
              rows=${data.workers}
              rowKey=${(row) => row.port}
              sortBy="Slot"
            />`
          : html`<${Empty}>Every slot is free.<//>`}
      <//>
      <${Shares}
        rows=${sharesOf(cluster?.topologies ?? []).filter((row) => row.node === id)}
        of="machine"
      />`}
  `;
}
