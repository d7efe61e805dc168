// The critical path: the executors whose waits add up to a topology's latency, and what would shorten it.
import { latency, sentence } from "./format.js";
import { link } from "./place.js";
import { html } from "./view.js";
import { address, Bar, Card, Empty, figure, Table } from "./widgets.js";

const timeOf = (step) => step.transfer_ms + step.queue_ms + step.service_ms;

function columnsFor(live, span) {
  const name = (id) =>
    html`<a href=${link({ page: "component", topology: live.id, component: id, span })}>${id}</a>`;
  const tasks = ({ first_task, last_task }) =>
    first_task === last_task ? first_task : `${first_task}–${last_task}`;
  return [
    { title: "Component", value: (step) => step.component, show: name, style: "name" },
    { title: "Tasks", value: tasks, style: "tight" },
    { title: "Worker", value: address, style: "tight" },
    figure("Transfer", "transfer_ms", latency, "From the step before"),
    figure("Queue", "queue_ms", latency),
    figure("Service", "service_ms", latency, "In its own code"),
    {
      title: "Part of the path",
      value: (step) => Math.min(timeOf(step) / live.plan.path.ms, 1) || 0,
      show: (share) => html`<${Bar} share=${share} />`,
      isNumber: true,
    },
  ];
}

function Move({ move }) {
  const obstacles = move.obstacles.map(({ reason }) => reason).join("; ");
  return html`<p>
    <b>${obstacles ? "Could move" : "Will move"}</b> ${sentence(`${move.action}, since ${move.reason}`)}
    ${obstacles && html` <b>Not now:</b> ${sentence(obstacles)}`}
  </p>`;
}

function Prospects({ plan: { core, moves } }) {
  return (
    (core || moves.length > 0) &&
    html`<div class="prospects">
      ${core && html`<p>With another core for ${core.executor}, it would take ${latency(core.ms)}.</p>`}
      ${moves.map((move) => html`<${Move} move=${move} />`)}
    </div>`
  );
}

function Absence({ plan }) {
  const why = plan?.hold ?? "no tuples have flowed for long enough";
  return html`<${Empty}>${plan ? sentence(`None is known, since ${why}`) : "Measuring…"}<//>`;
}

export function CriticalPath({ live, span }) {
  const { plan } = live;
  const path = plan?.path;
  const total =
    path && html`<span class="quiet">${latency(path.ms)}, over the last ${plan.window_secs} s</span>`;
  return html`<${Card} title="Critical path" tools=${total}>
    ${path
      ? html`<${Table}
          columns=${columnsFor(live, span)}
          rows=${path.steps}
          rowKey=${(step) => step.first_task}
          isPlain
        />`
      : html`<${Absence} plan=${plan} />`}
    ${plan && html`<${Prospects} plan=${plan} />`}
  <//>`;
}
