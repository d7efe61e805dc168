// The pieces that pages are made of.
import { percent, sentence } from "./format.js";
import { html, useState } from "./view.js";

/** `tone` is "good", "warn", "bad" or nothing. The words always say as much as the colour. */
export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export function State({ status, health }) {
  const isDoubtful = health === "starting" || health === "waiting";
  return html`${status &&
    html`<${Badge} tone=${status === "ACTIVE" ? "" : "warn"}>${status.toLowerCase()}<//>`}
    <${Badge} tone=${health === "healthy" ? "good" : isDoubtful ? "warn" : "bad"}>${health}<//>`;
}

export const Notice = ({ tone = "", title, children }) => html`
  <div class="notice ${tone}" role=${tone === "bad" ? "alert" : null}>
    ${title && html`<strong>${title}</strong>`} ${children}
  </div>
`;

export const Failure = ({ error, isStale }) =>
  error &&
  html`<${Notice} tone="bad" title=${error.status >= 400 && error.status < 500 ? "Refused:" : "Unavailable:"}>
    ${sentence(error.message.replace(/^the master refused: /, ""))}
    ${isStale && " What is shown is from before, and will catch up by itself."}
  <//>`;

export const Empty = ({ children }) => html`<div class="empty">${children}</div>`;

export const Loading = ({ error }) => (error ? null : html`<${Empty}>Loading…<//>`);

export const Card = ({ title, tools, children }) => html`
  <section class="card" aria-label=${title}>
    <header>
      <h2>${title}</h2>
      <div class="tools">${tools}</div>
    </header>
    ${children}
  </section>
`;

/** `tiles` are [label, value, tone]. */
export const Tiles = ({ tiles }) => html`
  <dl class="tiles">
    ${tiles.map(
      ([label, value, tone = ""]) =>
        html`<div>
          <dt>${label}</dt>
          <dd class=${tone}>${value}</dd>
        </div>`,
    )}
  </dl>
`;

export function Bar({ share, text = percent(share), isLoad = false }) {
  const tone = isLoad && share >= 0.85 ? "bad" : "";
  return html`<span class="bar"
    ><span>${text}</span><i><b class=${tone} style=${{ width: `${Math.min(share ?? 0, 1) * 100}%` }} /></i
  ></span>`;
}

/** `options` are [value, text]. */
export const Choice = ({ label, value, options, onChange, name }) => html`
  <label
    >${label}
    <select name=${name} value=${value} onChange=${(event) => onChange?.(event.target.value)}>
      ${options.map(
        ([option, text = option]) => html`<option key=${option} value=${option}>${text}</option>`,
      )}
    </select>
  </label>
`;

function compare(a, b) {
  if (typeof a === "string" && typeof b === "string") return a.localeCompare(b, "en", { numeric: true });
  return (a ?? -1) - (b ?? -1);
}

/**
 * A column is {title, value(row), show(value, row), isNumber, hint, style}, and sorts by its value unless `isPlain`.
 * `rowKey` keeps focus and selection in a row while its figures change.
 */
export function Table({ columns, rows, rowKey, sortBy, isPlain = false }) {
  const [order, setOrder] = useState({
    title: sortBy,
    sign: columns.find((c) => c.title === sortBy)?.isNumber ? -1 : 1,
  });
  const sorting = columns.find((column) => column.title === order.title);
  const sorted = sorting
    ? rows.toSorted((a, b) => order.sign * compare(sorting.value(a), sorting.value(b)))
    : rows;
  const styleOf = (column) => (column.isNumber ? "number" : column.style);

  function heading(column) {
    const firstSign = column.isNumber ? -1 : 1;
    const sort = () => setOrder({ title: column.title, sign: column === sorting ? -order.sign : firstSign });
    const direction = column !== sorting ? null : order.sign > 0 ? "ascending" : "descending";
    return html`<th
      scope="col"
      class=${column.isNumber ? "number" : null}
      title=${column.hint}
      aria-sort=${direction}
    >
      ${isPlain ? column.title : html`<button onClick=${sort}>${column.title}</button>`}
    </th>`;
  }

  function cell(column, row) {
    const value = column.value(row);
    return html`<td class=${styleOf(column)}>${column.show ? column.show(value, row) : (value ?? "–")}</td>`;
  }

  return html`<div class="scroller">
    <table>
      <thead>
        <tr>
          ${columns.map(heading)}
        </tr>
      </thead>
      <tbody>
        ${sorted.map(
          (row) =>
            html`<tr key=${rowKey(row)}>
              ${columns.map((column) => cell(column, row))}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

/** A column of one of the rows' numbers. */
export const figure = (title, key, show, hint) => ({
  title,
  value: (row) => row[key],
  show,
  hint,
  isNumber: true,
});

/** Of a row that has a host and a port. */
export const address = ({ host, port }) => (host == null ? null : `${host}:${port}`);
