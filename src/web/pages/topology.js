// What a topology's pages share: its live figures, its heading and its tabs.
import { Actions } from "./actions.js";
import { get, path, usePoll } from "./api.js";
import { SPANS } from "./charts.js";
import { ComponentPage } from "./component.js";
import { ErrorsPage } from "./errors.js";
import { duration, plural, sentence } from "./format.js";
import { KeysPage } from "./keys.js";
import { LanesPage } from "./lanes.js";
import { LogsPage } from "./logs.js";
import { OverviewPage } from "./overview.js";
import { link, useTitle } from "./place.js";
import { SettingsPage } from "./settings.js";
import { TuplesPage } from "./tuples.js";
import { html, useRef } from "./view.js";
import { Badge, Empty, Failure, Loading, Notice, State } from "./widgets.js";
import { WorkersPage } from "./workers.js";

const PAGES = new Map([
  ["topology", { tab: "Overview", View: OverviewPage }],
  ["component", { View: ComponentPage }],
  ["lanes", { tab: "Lanes", View: LanesPage }],
  ["keys", { tab: "Hot keys", View: KeysPage }],
  ["tuples", { tab: "Tuples", View: TuplesPage }],
  ["errors", { tab: "Errors", View: ErrorsPage }],
  ["logs", { tab: "Logs", View: LogsPage }],
  ["workers", { tab: "Workers", View: WorkersPage }],
  ["settings", { tab: "Settings", View: SettingsPage }],
]);
const MOST_POINTS = 360;
const MOST_DECISIONS = 200;

export const isTopologyPage = (page) => PAGES.has(page);

function extend(history, earlier) {
  const join = ([name, list]) => [
    name,
    name === "of" ? list : [...earlier[name], ...list].slice(-MOST_POINTS),
  ];
  return earlier ? Object.fromEntries(Object.entries(history).map(join)) : history;
}

/** Asks only for the history and the decisions that are new. */
async function askLive(id, view, before) {
  const { component, tier, wantsPlan } = view;
  const sinceMs = before?.histories[0]?.time_ms.at(-1) ?? 0;
  const query = path`tier=${tier}&since_ms=${sinceMs}&since_decision=${before?.decisions.at(-1)?.serial ?? 0}`;
  const extras = (component ? path`&component=${component}` : "") + (wantsPlan ? "&plan=1" : "");
  const live = await get(path`ui/topology/${id}?` + query + extras);
  // A master that has restarted has begun its history again.
  if (before && live.charted_since_ms !== before.charted_since_ms) return askLive(id, view);
  live.histories = live.histories.map((each) =>
    extend(
      each,
      before?.histories.find(({ of }) => of === each.of),
    ),
  );
  live.decisions = [...(before?.decisions ?? []), ...live.decisions].slice(-MOST_DECISIONS);
  return live;
}

/** Spouts first, and each bolt soon after its first source. */
async function askGraph(id) {
  const graph = await get(path`ui/topology/${id}/graph`);
  const ordered = new Set(graph.filter(({ spout }) => spout));
  for (const { id: sender } of ordered) {
    graph
      .filter(({ inputs }) => inputs.some(({ source }) => source === sender))
      .forEach((bolt) => ordered.add(bolt));
  }
  return [...new Set([...ordered, ...graph])];
}

function Tabs({ place, errors }) {
  const current = place.page === "component" ? "topology" : place.page;
  const tab = ([page, { tab }]) =>
    tab &&
    html`<a
      href=${link({ page, topology: place.topology, span: place.span })}
      aria-current=${page === current ? "page" : null}
    >
      ${tab}${page === "errors" && errors?.length > 0 && html` <${Badge} tone="bad">${errors.length}<//>`}
    </a>`;
  return html`<nav class="tabs" aria-label="Topology">${[...PAGES].map(tab)}</nav>`;
}

function Trouble({ live }) {
  const isDoubtful = live.health === "starting" || live.health === "waiting";
  return html`
    ${live.health !== "healthy" &&
    html`<${Notice}
      tone=${isDoubtful ? "warn" : "bad"}
      title="${live.health[0].toUpperCase() + live.health.slice(1)}:"
    >
      ${sentence(live.remark ?? "a worker does not answer yet")}
      <a href=${link({ page: "logs", topology: live.id })}>Read the logs</a>
    <//>`}
    ${live.shortfall &&
    live.shortfall !== live.remark &&
    html`<${Notice} tone="warn" title="Scheduler:">${sentence(live.shortfall)}<//>`}
  `;
}

function GonePage({ place }) {
  const id = place.topology;
  return html`
    <div class="heading">
      <h1>${id}</h1>
      <${Badge}>not running<//>
    </div>
    ${place.page === "logs"
      ? html`<${LogsPage} place=${place} graph=${[]} />`
      : html`<${Empty}
          >This topology has been killed, or never ran here.
          <a href=${link({ page: "logs", topology: id })}>Its logs</a> may still be kept, and
          <a href=${link({})}>the cluster's page</a> lists those that run.<//
        >`}
  `;
}

export function TopologyPage({ place }) {
  const id = place.topology;
  const component = place.page === "component" ? place.component : undefined;
  const span = SPANS.find(({ name }) => name === place.span) ?? SPANS[0];
  const view = { component, tier: span.tier, wantsPlan: place.page === "topology" };
  const { data: fresh, error } = usePoll((before) => askLive(id, view, before), [view], 1000);
  // While other history loads, the page keeps its figures, and so its focus.
  const kept = useRef();
  const live = (kept.current = fresh ?? (kept.current && { ...kept.current, histories: [], tasks: null }));
  const { data: graph, error: graphError } = usePoll((known) => known ?? askGraph(id), [], 1000);
  const { data: errors } = usePoll(
    () => get(path`ui/topology/${id}/errors`),
    [],
    place.page === "errors" ? 2000 : 10000,
  );
  const { tab = component, View } = PAGES.get(place.page);
  useTitle(`${tab} · ${live?.name ?? id}`);

  if (error?.status === 404) return html`<${GonePage} place=${place} />`;
  if (!live || !graph)
    return html`<h1>${id}</h1>
      <${Failure} error=${error ?? graphError} /><${Loading} error=${error ?? graphError} />`;
  const facts = [
    `up ${duration(live.uptime_secs)}`,
    plural(live.n_workers, "worker"),
    plural(live.n_tasks, "task"),
    live.owner && `owned by ${live.owner}`,
    id,
  ];
  return html`
    <div class="heading">
      <h1>${live.name}</h1>
      <span><${State} ...${live} /></span>
      ${live.actions && html`<${Actions} live=${live} graph=${graph} />`}
    </div>
    <p class="quiet facts">${facts.filter(Boolean).join(" · ")}</p>
    <${Tabs} place=${place} errors=${errors} />
    <${Failure} error=${error} isStale />
    <div class=${error ? "stale" : ""}>
      <${Trouble} live=${live} />
      <${View} place=${place} live=${live} graph=${graph} errors=${errors} span=${span} />
    </div>
  `;
}
