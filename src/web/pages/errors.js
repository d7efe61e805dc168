// What components have reported.
import { duration, moment } from "./format.js";
import { link } from "./place.js";
import { html } from "./view.js";
import { address, Card, Empty, Loading } from "./widgets.js";

const WORKER = "__system";

/** Newest first, with those that say the same as one. */
function gather(errors) {
  const groups = new Map();
  for (const error of errors.toReversed()) {
    const key = JSON.stringify([error.component, error.message]);
    groups.set(key, { ...(groups.get(key) ?? error), key, times: (groups.get(key)?.times ?? 0) + 1 });
  }
  return [...groups.values()];
}

function Report({ error, live }) {
  const [headline, ...rest] = error.message.trimEnd().split("\n");
  const component = error.component === WORKER ? null : error.component;
  const facts = [
    `${duration(live.time_ms / 1000 - error.time_secs)} ago`,
    moment(error.time_secs * 1000).slice(0, 19),
    address(error),
    error.times > 1 && `${error.times} times`,
  ];
  return html`<li>
    <div class="heading">
      <b>${component ?? "The worker"}</b><span class="quiet">${facts.filter(Boolean).join(" · ")}</span>
      <div class="tools"><a href=${link({ page: "logs", topology: live.id, component })}>Its logs</a></div>
    </div>
    ${rest.length > 0
      ? html`<details>
          <summary>${headline}</summary>
          <pre>${rest.join("\n")}</pre>
        </details>`
      : html`<pre>${headline}</pre>`}
  </li>`;
}

export const ErrorList = ({ errors, live }) =>
  html`<ul class="errors">
    ${gather(errors).map((error) => html`<${Report} key=${error.key} error=${error} live=${live} />`)}
  </ul>`;

export const ErrorsPage = ({ live, errors }) => html`
  <${Card} title="Errors" tools="Each component's latest ten are kept">
    ${!errors
      ? html`<${Loading} />`
      : errors.length > 0
        ? html`<${ErrorList} errors=${errors} live=${live} />`
        : html`<${Empty}>No component has reported an error.<//>`}
  <//>
`;
