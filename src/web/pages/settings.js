// A topology's settings, with secrets masked by the master.
import { get, path, usePoll } from "./api.js";
import { html, useState } from "./view.js";
import { Card, Choice, Empty, Failure, Loading, Table } from "./widgets.js";

const COLUMNS = [
  { title: "Key", value: (row) => row.key, style: "code half" },
  { title: "Value", value: (row) => row.text, style: "code half" },
];
const SCOPES = [
  ["own", "Its own"],
  ["all", "All"],
];

async function askSettings(id) {
  const [own, masters] = await Promise.all([
    get(path`ui/topology/${id}/settings`),
    get("api/v1/cluster/configuration"),
  ]);
  return Object.entries(own).map(([key, value]) => {
    const text = JSON.stringify(value);
    return { key, text, isOwn: text !== JSON.stringify(masters[key] ?? null) };
  });
}

export function SettingsPage({ live }) {
  const { data, error } = usePoll(() => askSettings(live.id), [live.status], 30000);
  const [sought, setSought] = useState("");
  const [scope, setScope] = useState("own");
  const rows = data?.filter(
    (row) =>
      (row.isOwn || scope === "all") && `${row.key} ${row.text}`.toLowerCase().includes(sought.toLowerCase()),
  );
  const tools = html` <${Choice} label="Show" value=${scope} options=${SCOPES} onChange=${setScope} />
    <input
      type="search"
      aria-label="Filter"
      placeholder="Filter"
      value=${sought}
      onInput=${(event) => setSought(event.target.value)}
    />`;
  return html`
    <${Failure} error=${error} />
    <${Card} title="Settings" tools=${tools}>
      ${!rows
        ? html`<${Loading} error=${error} />`
        : rows.length > 0
          ? html`<${Table} columns=${COLUMNS} rows=${rows} rowKey=${(row) => row.key} sortBy="Key" />`
          : html`<${Empty}>None of these matches.<//>`}
    <//>
  `;
}
