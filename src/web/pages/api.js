// Calls to the master. Paths are relative, so that a proxy may serve the dashboard under a prefix.
import { useEffect, useState } from "./view.js";

const PATIENCE_MS = 30000;

/** A template tag that escapes each value as one segment or parameter. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function failure(message, status) {
  return Object.assign(new Error(message), { status });
}

async function call(address, options) {
  let response;
  try {
    response = await fetch(address, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    throw failure(`the master at ${location.host} does not answer.`);
  }
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  throw failure(
    body?.errorMessage ?? `the server answered ${response.status}, and not in JSON.`,
    response.status,
  );
}

export const get = (address) => call(address);

export const post = (address, body = {}) =>
  call(address, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/**
 * Calls `ask(previous)` every `periodMs` while the tab shows, one call at a time, and starts afresh when `keys`
 * change. A null period pauses it. Returns {data, error}; the last data outlasts an error.
 */
export function usePoll(ask, keys, periodMs) {
  const identity = JSON.stringify(keys);
  const [state, setState] = useState({});
  const current = state.identity === identity ? state : {};
  useEffect(() => {
    let { data } = current;
    let timer;
    let isOver = periodMs === null;
    async function poll() {
      const began = performance.now();
      let error;
      try {
        data = await ask(data);
      } catch (cause) {
        error = cause;
      }
      if (isOver) return;
      setState({ identity, data, error });
      timer = setTimeout(pollIfShown, began + Math.max(periodMs, error ? 1000 : 0) - performance.now());
    }
    function pollIfShown() {
      if (isOver) return;
      if (document.hidden) document.addEventListener("visibilitychange", pollIfShown, { once: true });
      else poll();
    }
    pollIfShown();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [identity, periodMs]);
  return current;
}
