// How topologies share their machines' cores.
import { cores } from "./format.js";
import { link } from "./place.js";
import { html } from "./view.js";
import { Badge, Bar, Card, figure, Table } from "./widgets.js";

const MACHINE = {
  title: "Machine",
  value: (row) => row.host,
  show: (host, row) => html`<a href=${link({ page: "supervisor", id: row.node })}>${host}</a>`,
  style: "name",
};

const TOPOLOGY = {
  title: "Topology",
  value: (row) => row.topology,
  show: (name, row) => html`<a href=${link({ page: "topology", topology: row.id })}>${name}</a>`,
  style: "name",
};

const ofMachine = (amount, row) =>
  amount == null || row.cores == null
    ? cores(amount)
    : html`<${Bar} share=${amount / row.cores} text=${cores(amount)} />`;

const FIGURES = [
  figure("Weight", "weight"),
  figure("Cores", "cores", undefined, "All that the machine has"),
  figure("Share", "share", ofMachine, "The cores that it gets when every topology wants more"),
  figure("Used", "used", ofMachine, "By its workers and their children. What others leave unused is lent"),
  figure(
    "Paced to",
    "limit",
    (limit) => (limit == null ? cores(limit) : html`<${Badge} tone="warn">${cores(limit)}<//>`),
    "It is held to so many cores, since others want theirs",
  ),
];

/** A row for each machine of each topology. */
export const sharesOf = (topologies) =>
  topologies.flatMap(({ id, shares }) => shares.map((share) => ({ ...share, id })));

export const hasRivals = (share) => share.rivals > 0;

/** `of` is "topology" or "machine" if all the rows are of one. */
export function Shares({ rows, of }) {
  const names = [of !== "machine" && MACHINE, of !== "topology" && TOPOLOGY].filter(Boolean);
  return (
    rows.length > 0 &&
    html`<${Card} title="Shares of cores">
      <${Table}
        columns=${[...names, ...FIGURES]}
        rows=${rows.toSorted((a, b) => a.topology.localeCompare(b.topology))}
        rowKey=${(row) => JSON.stringify([row.node, row.id])}
        sortBy=${names[0].title}
      />
    <//>`
  );
}
