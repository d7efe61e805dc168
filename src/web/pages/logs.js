// The workers' logs, newest first, searched on the master.
import { LogLevels } from "./actions.js";
import { path, post, usePoll } from "./api.js";
import { bytes, moment, plural } from "./format.js";
import { choose } from "./place.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";
import { address, Card, Choice, Empty, Failure, Loading, Notice } from "./widgets.js";

const PERIOD_MS = 2000;
/** Beyond so many, following starts again from the latest. */
const MOST_FOLLOWED = 2000;
const LEVELS = [
  ["", "All"],
  ["INFO", "Info and above"],
  ["WARN", "Warnings and errors"],
  ["ERROR", "Errors"],
];
const TONES = { WARN: "warn", ERROR: "bad" };

let nextSerial = 0;

async function search(id, filter, before, older) {
  const found = await post(path`ui/topology/${id}/logs`, { ...filter, seen: before?.seen, older });
  if (before && !older && (found.skipped || before.entries.length > MOST_FOLLOWED)) return search(id, filter);
  const fresh = found.entries.map((entry) => ({ ...entry, serial: nextSerial++ }));
  const known = before?.entries ?? [];
  const entries = older ? [...known, ...fresh] : [...fresh, ...known];
  return { ...found, entries: entries.sort((a, b) => b.time_ms - a.time_ms) };
}

function highlight(text, sought) {
  if (!sought) return text;
  const pattern = new RegExp(`(${sought.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
  return text.split(pattern).map((part, i) => (i % 2 === 1 ? html`<mark>${part}</mark>` : part));
}

const Entry = ({ entry, sought, hasWorker }) =>
  html`<li>
    <span class="quiet">${entry.time ? moment(entry.time_ms) : ""}</span>
    <span class=${TONES[entry.level] ?? "quiet"}>${entry.level}</span>
    <span>
      ${hasWorker && html`<span class="quiet">${address(entry)}</span>`}
      <b>${[entry.component, entry.task].filter((part) => part != null).join(":")}</b>
      <samp>${highlight(entry.text, sought)}</samp>${entry.cut &&
      html`<span class="quiet"> … (bora logs has the rest)</span>`}
    </span>
  </li>`;

function Filters({ place, graph }) {
  const sources = new Set([
    ...graph.map(({ id }) => id),
    "worker",
    "elastic",
    ...(place.component ? [place.component] : []),
  ]);
  const component = graph.find(({ id }) => id === place.component);
  const tasks = Array.from({ length: component?.tasks ?? 0 }, (_, i) => [String(component.first_task + i)]);
  const form = useRef();
  useLayoutEffect(() => {
    form.current.elements.text.value = place.text ?? "";
  }, [place.text]);
  const submit = (event) => {
    event.preventDefault();
    choose({ text: event.target.elements.text.value });
  };
  return html`<form ref=${form} class="tools" role="search" onSubmit=${submit}>
    <${Choice}
      label="Source"
      value=${place.component ?? ""}
      options=${[["", "All"], ...[...sources].map((id) => [id])]}
      onChange=${(id) => choose({ component: id, task: null })}
    />
    ${component &&
    html`<${Choice}
      label="Task"
      value=${place.task ?? ""}
      options=${[["", "All"], ...tasks]}
      onChange=${(task) => choose({ task })}
    />`}
    <${Choice}
      label="Level"
      value=${place.level ?? ""}
      options=${LEVELS}
      onChange=${(level) => choose({ level })}
    />
    <input type="search" name="text" aria-label="Text to find" placeholder="Text to find" />
    <button>Search</button>
  </form>`;
}

export function LogsPage({ place, live, graph }) {
  const filter = {
    component: place.component,
    task: Number(place.task) || undefined,
    level: place.level,
    text: place.text,
  };
  const identity = JSON.stringify(filter);
  // Going back stops the following, so that what is being read stays put.
  const [held, setHeld] = useState(null);
  const isHeld = held?.identity === identity;
  const followed = usePoll(
    (before) => search(place.topology, filter, before),
    [identity],
    isHeld ? null : PERIOD_MS,
  );
  const { data, error } = isHeld ? held : followed;
  const isSearching = useRef(false);

  async function searchOlder() {
    if (isSearching.current) return;
    isSearching.current = true;
    setHeld({ identity, data });
    const outcome = await search(place.topology, filter, data, true).then(
      (more) => ({ data: more }),
      (error) => ({ data, error }),
    );
    setHeld((now) => (now?.identity === identity ? { identity, ...outcome } : now));
    isSearching.current = false;
  }

  const hasWorker = new Set(data?.entries.map(address)).size > 1;
  const hasOlder = data?.searched_bytes < data?.total_bytes;
  const tools = html`<${Filters} place=${place} graph=${graph} />
    <button disabled=${!data} onClick=${() => setHeld(isHeld ? null : { identity, data })}>
      ${isHeld ? "Follow" : "Pause"}
    </button>
    ${live?.actions && html`<${LogLevels} live=${live} graph=${graph} />`}`;
  return html`
    ${error?.status === 404
      ? html`<${Empty}>No logs of it are kept.<//>`
      : html` <${Failure} error=${error} />
          ${data?.troubles.length > 0 &&
          html`<${Notice} tone="warn" title="Lines may be missing:">${data.troubles.join("; ")}<//>`}
          <${Card} title="Logs" tools=${tools}>
            ${!data && html`<${Loading} error=${error} />`}
            ${data?.entries.length === 0 &&
            html`<${Empty}
              >${data.total_bytes === 0
                ? "Nothing has been logged yet."
                : hasOlder
                  ? "No recent entry matches."
                  : "No entry matches."}<//
            >`}
            <ol class="log">
              ${data?.entries.map(
                (entry) =>
                  html`<${Entry}
                    key=${entry.serial}
                    entry=${entry}
                    sought=${place.text}
                    hasWorker=${hasWorker}
                  />`,
              )}
            </ol>
            ${data?.total_bytes > 0 &&
            html`<footer>
              ${plural(data.entries.length, "entry", "entries")}, newest first, from
              ${hasOlder ? `the last ${bytes(data.searched_bytes)} of` : "all"} ${bytes(data.total_bytes)}
              ${hasOlder && html`<button onClick=${searchOlder}>Search older</button>`}
            </footer>`}
          <//>`}
  `;
}
