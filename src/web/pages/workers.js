// Where a topology runs, and how each worker is doing.
import { count, duration } from "./format.js";
import { link } from "./place.js";
import { Shares, sharesOf } from "./shares.js";
import { html } from "./view.js";
import { address, Card, Empty, figure, State, Table } from "./widgets.js";

function linksOf({ links }) {
  return links?.length > 0 ? `${links.filter(({ up }) => up).length} of ${links.length} up` : null;
}

const COLUMNS = [
  {
    title: "Worker",
    value: address,
    show: (name, row) => html`<a href=${link({ page: "supervisor", id: row.node })}>${name}</a>`,
    style: "tight",
  },
  {
    title: "Health",
    value: (row) => row.health,
    show: (health) => html`<${State} health=${health} />`,
    style: "tight",
  },
  figure("Pid", "pid"),
  figure("Uptime", "uptime_secs", duration),
  figure("Restarts", "failures", count),
  { title: "Links", value: linksOf, style: "tight" },
  {
    title: "Components",
    value: (row) =>
      Object.entries(row.components ?? {})
        .map(([id, tasks]) => (tasks > 1 ? `${id} ×${tasks}` : id))
        .join(", "),
    style: "prose",
  },
  { title: "Remark", value: (row) => row.remark ?? "", style: "prose" },
];

export const WorkersPage = ({ live }) => html`
  <${Card} title="Workers">
    ${live.workers.length > 0
      ? html`<${Table}
          columns=${COLUMNS}
          rows=${live.workers}
          rowKey=${(row) => `${row.node} ${row.port}`}
          sortBy="Worker"
        />`
      : html`<${Empty}>It has no worker yet.<//>`}
  <//>
  <${Shares} rows=${sharesOf([live])} of="topology" />
`;
