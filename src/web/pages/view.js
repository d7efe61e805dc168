// The view library. Whatever is put into an html`...` template becomes text, never markup.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";

const build = htm.bind(h);
const spacedTemplates = new WeakMap();

/** htm drops the space around a line break, where HTML, and so the formatter, keeps one. */
function spaced(parts) {
  const inner = [parts[0].replace(/^\n\s*/, ""), ...parts.slice(1)];
  inner.push(inner.pop().replace(/\n\s*$/, ""));
  return inner.map((part) => part.replace(/\s*\n\s*/g, " "));
}

export function html(parts, ...values) {
  if (!spacedTemplates.has(parts)) spacedTemplates.set(parts, spaced(parts));
  return build(spacedTemplates.get(parts), ...values);
}
