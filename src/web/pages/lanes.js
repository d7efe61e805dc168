// How elastic bolts have gained and lost lanes, and moved shards among them.
import { Chart, historyOf, SpanChoice } from "./charts.js";
import { clock, count, plural } from "./format.js";
import { link } from "./place.js";
import { html } from "./view.js";
import { Card, Empty, Table } from "./widgets.js";

/** Of a count that starts again with its worker. */
const gains = (totals) =>
  totals.map((total, i) =>
    total == null || totals[i - 1] == null ? null : Math.max(total - totals[i - 1], 0),
  );

function changeOf({ lanes_before, lanes, moved }) {
  const change = [
    lanes !== lanes_before && `${lanes_before} → ${plural(lanes, "lane")}`,
    moved > 0 && `${plural(moved, "shard")} moved`,
  ];
  return change.filter(Boolean).join(", ");
}

const COLUMNS = [
  { title: "Time", value: (row) => row.time_ms, show: clock, style: "tight" },
  { title: "Executor", value: (row) => row.executor, style: "tight" },
  { title: "Change", value: changeOf, style: "tight" },
  { title: "Since", value: (row) => row.reason, style: "prose" },
];

function Timeline({ live, span, bolt }) {
  const charts = { live, span, history: historyOf(live, bolt.id), show: count, isWhole: true, atLeast: 2 };
  return html` <div class="heading lesser">
      <h2><a href=${link({ page: "component", topology: live.id, component: bolt.id })}>${bolt.id}</a></h2>
      <span class="quiet"
        >${plural(bolt.lanes, "lane")} now, ${plural(bolt.moves, "move")} so
        far${bolt.limit && `, limited by ${bolt.limit}`}</span
      >
      <div class="tools"><${SpanChoice} span=${span} /></div>
    </div>
    <div class="pair">
      <${Chart}
        title="Lanes"
        ...${charts}
        lines=${(history) => [
          { label: "Lanes", values: history.lanes, colour: "--series-1", shape: "steps" },
        ]}
      />
      <${Chart}
        title="Shard moves"
        ...${charts}
        lines=${(history) => [
          { label: "Moves", values: gains(history.moves), colour: "--series-3", shape: "bars" },
        ]}
      />
    </div>`;
}

export function LanesPage({ live, span }) {
  const elastic = live.components.filter((component) => component.elastic);
  if (live.components.length === 0) return html`<${Empty}>No worker answers, so its lanes are unknown.<//>`;
  if (elastic.length === 0 && live.decisions.length === 0) {
    return html`<${Empty}>
      No bolt is elastic, so each keeps its threads. To let a bolt's threads follow its load, submit the
      topology with <code>-c 'bora.elastic.components={"BOLT":64}'</code>.
    <//>`;
  }
  const drawn = live.histories.length > 0 ? elastic.filter(({ id }) => historyOf(live, id)) : elastic;
  return html`
    ${drawn.map((bolt) => html`<${Timeline} key=${bolt.id} live=${live} span=${span} bolt=${bolt} />`)}
    ${drawn.length < elastic.length &&
    html`<p class="quiet">
      ${plural(elastic.length - drawn.length, "more elastic bolt is", "more elastic bolts are")} not drawn.
      The overview has their lanes.
    </p>`}
    <${Card}
      title="Decisions"
      tools=${html`<a href=${link({ page: "logs", topology: live.id, component: "elastic" })}
        >All, in the log</a
      >`}
    >
      ${live.decisions.length > 0
        ? html`<${Table}
            columns=${COLUMNS}
            rows=${live.decisions.toReversed().sort((a, b) => b.time_ms - a.time_ms)}
            rowKey=${(row) => row.serial}
            isPlain
          />`
        : html`<${Empty}>No lane has been added or taken away, and no shard moved.<//>`}
    <//>
  `;
}
