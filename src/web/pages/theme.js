// Light, dark, or as the system has it. The style sheet does the rest.
import { html, useLayoutEffect, useState } from "./view.js";
import { Choice } from "./widgets.js";

const THEMES = [
  ["light dark", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

/** Hears "change" when colours have. */
export const themeEvents = matchMedia("(prefers-color-scheme: dark)");

/** A canvas cannot use a style sheet's variables itself. */
export function colourOf(variable) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${variable})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

// A browser may refuse its storage.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function ThemeChoice() {
  const [theme, setTheme] = useState(
    () => withStorage((storage) => storage.getItem("bora.theme")) ?? THEMES[0][0],
  );
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    withStorage((storage) => storage.setItem("bora.theme", theme));
    themeEvents.dispatchEvent(new Event("change"));
  }, [theme]);
  return html`<${Choice} label="Theme" value=${theme} options=${THEMES} onChange=${setTheme} />`;
}
