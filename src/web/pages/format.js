// Figures as text. Each gives a dash for one that is unknown.

const known = (format) => (value) => (value == null ? "–" : format(value));
const numbers = (options) => new Intl.NumberFormat("en", options).format;

const whole = numbers({ maximumFractionDigits: 0 });
const threeDigits = numbers({ maximumSignificantDigits: 3 });
const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });

export const count = known(whole);
export const brief = known((value) =>
  value >= 10000 ? compact(value) : value >= 100 ? whole(value) : threeDigits(value),
);
export const rate = known((value) => `${brief(value)}/s`);
export const percent = known((share) => `${whole(share * 100)}%`);
export const cores = known((amount) => amount.toFixed(2));

export const latency = known((ms) => {
  if (ms === 0) return "0";
  if (ms >= 999.5) return `${threeDigits(ms / 1000)} s`;
  return ms >= 0.9995 ? `${threeDigits(ms)} ms` : `${threeDigits(ms * 1000)} µs`;
});

export const bytes = known((size) =>
  size >= 1e6 ? `${threeDigits(size / 1e6)} MB` : `${threeDigits(size / 1e3)} kB`,
);

export const duration = known((secs) => {
  const part = (unit, within) => Math.floor((secs % within) / unit);
  if (secs >= 86400) return `${part(86400, Infinity)}d ${part(3600, 86400)}h`;
  if (secs >= 3600) return `${part(3600, 86400)}h ${part(60, 3600)}m`;
  return secs >= 60 ? `${part(60, 3600)}m ${part(1, 60)}s` : `${Math.max(Math.floor(secs), 0)}s`;
});

/** In the browser's zone. */
export const moment = known((ms) => {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60000);
  return local.toISOString().slice(0, 23).replace("T", " ");
});

export const clock = known((ms) => moment(ms).slice(11));

export const plural = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;

export const sentence = (text) => text + (/[.!?]$/.test(text) ? "" : ".");

/** Workers write JSON in ASCII. This spells out what can be seen, and leaves controls and their like escaped. */
export function legible(json) {
  return json.replace(/\\\\|(?:\\u[0-9a-f]{4})+/g, (escapes) => {
    const text = JSON.parse(`"${escapes}"`);
    return /^[\p{L}\p{M}\p{N}\p{P}\p{S}]+$/u.test(text) && text !== "\\" ? text : escapes;
  });
}
