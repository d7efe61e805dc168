// The frame around every page.
import { ClusterPage } from "./cluster.js";
import { link, usePlace, useTitle } from "./place.js";
import { SupervisorPage } from "./supervisor.js";
import { ThemeChoice } from "./theme.js";
import { isTopologyPage, TopologyPage } from "./topology.js";
import { html, render, useEffect, useRef } from "./view.js";
import { Empty } from "./widgets.js";

function UnknownPage() {
  useTitle("No such page");
  return html`<h1>No such page</h1>
    <${Empty}>Start from <a href=${link({})}>the cluster</a>.<//>`;
}

function Page({ place }) {
  if (place.page === "") return html`<${ClusterPage} />`;
  if (place.page === "supervisor" && place.id) return html`<${SupervisorPage} id=${place.id} />`;
  if (isTopologyPage(place.page) && place.topology)
    return html`<${TopologyPage} key=${place.topology} place=${place} />`;
  return html`<${UnknownPage} />`;
}

function Dashboard() {
  const place = usePlace();
  const main = useRef();
  const isFirst = useRef(true);
  // A link that has gone with its page would leave the keyboard nowhere.
  useEffect(() => {
    if (!isFirst.current && document.activeElement === document.body)
      main.current.focus({ preventScroll: true });
    isFirst.current = false;
    scrollTo(0, 0);
  }, [place.page, place.topology, place.page === "component" && place.component]);

  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
    <header class="top">
      <a class="brand" href=${link({})}><img src="pages/icon.svg" alt="" />Bora</a>
      <nav aria-label="Site">
        <a href=${link({})}>Cluster</a>
        <a href="metrics">Metrics</a>
      </nav>
      <${ThemeChoice} />
    </header>
    <main ref=${main} tabindex="-1"><${Page} place=${place} /></main>
  `;
}

document.body.replaceChildren();
render(html`<${Dashboard} />`, document.body);
