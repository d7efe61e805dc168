// The topology as a live graph.
import dagre from "../vendor/dagre.js";
import { count, percent, rate } from "./format.js";
import { link } from "./place.js";
import { keptOf } from "./shedding.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "./view.js";
import { Card } from "./widgets.js";

const NODE = { width: 168, height: 62 };
const LABEL = { width: 56, height: 14, labelpos: "c" };
const LONGEST_NAME = 19;
const VIEW_HEIGHT = 440;
/** Below this, names cannot be read, so the graph starts scrolled instead. */
const LEAST_READABLE = 0.75;
const SCROLLBAR = 18;
const ZOOM_STEP = 1.3;

const pairOf = (source, target) => JSON.stringify([source, target]);

/** One edge for all the streams between two components. Nodes go by number, since a name could be anything. */
function layOut(graph, rankdir) {
  const numbers = new Map(graph.map(({ id }, number) => [id, String(number)]));
  const layout = new dagre.graphlib.Graph().setGraph({
    rankdir,
    nodesep: 22,
    ranksep: rankdir === "LR" ? 26 : 48,
    edgesep: 10,
    marginx: 14,
    marginy: 18,
  });
  graph.forEach((component) => layout.setNode(numbers.get(component.id), { ...NODE, component }));
  for (const { id, inputs } of graph) {
    for (const source of new Set(inputs.map((input) => input.source))) {
      const own = inputs.filter((input) => input.source === source);
      layout.setEdge(numbers.get(source), numbers.get(id), {
        ...LABEL,
        pair: pairOf(source, id),
        inputs: own,
        target: id,
      });
    }
  }
  dagre.layout(layout);
  const { width, height } = layout.graph();
  return {
    width,
    height,
    nodes: layout.nodes().map((n) => layout.node(n)),
    edges: layout.edges().map((e) => layout.edge(e)),
  };
}

const scaleToFit = (layout, width) => Math.min(width / layout.width, VIEW_HEIGHT / layout.height, 1.1);

/** Straight pieces with rounded corners. */
function curveThrough([first, ...rest]) {
  const bends = rest
    .slice(0, -1)
    .map(
      (point, i) =>
        `Q${point.x},${point.y} ${(point.x + rest[i + 1].x) / 2},${(point.y + rest[i + 1].y) / 2}`,
    );
  return `M${first.x},${first.y} ${bends.join(" ")} L${rest.at(-1).x},${rest.at(-1).y}`;
}

export const groupingOf = ({ grouping, keys }) =>
  keys.length > 0 ? `${grouping} (${keys.join(", ")})` : grouping;

function Edge({ edge, flow, isCritical }) {
  const streams = edge.inputs.map((input) => `${input.stream}, by ${groupingOf(input)}`).join("; ");
  const kind = flow?.full ? "full" : flow?.per_second > 0 ? "flowing" : "idle";
  return html`<g class="edge ${kind} ${isCritical ? "critical" : ""}">
    <title>
      ${edge.inputs[0].source} → ${edge.target}:
      ${streams}${flow?.full ? ". It is full, and holds its sender back" : ""}${isCritical
        ? ". It is on the critical path"
        : ""}
    </title>
    ${isCritical && html`<path class="halo" d=${curveThrough(edge.points)} />`}
    <path d=${curveThrough(edge.points)} marker-end="url(#arrow-${kind})" />
    ${flow && html`<text x=${edge.x} y=${edge.y - 6}>${rate(flow.per_second)}</text>`}
  </g>`;
}

function shorten(name) {
  const letters = [...name];
  return letters.length <= LONGEST_NAME
    ? name
    : `${letters.slice(0, LONGEST_NAME - 7).join("")}…${letters.slice(-6).join("")}`;
}

function markOf(id, figures, live) {
  if (!(figures?.counted_tasks > 0)) return ["silent", "no figures"];
  if (live.saturated === id) return ["bottleneck", "bottleneck"];
  if (live.health === "crash loop" && figures.restarts > 0) return ["crashing", "crashing"];
  if (figures.failed_per_second > 0) return ["failing", `${rate(figures.failed_per_second)} fail`];
  return live.edges.some((edge) => edge.full && edge.source === id) ? ["held", "held back"] : ["", null];
}

const cornerOf = ({ spout }) => (spout ? 18 : 6);

function Node({ node, figures, live, span, isCritical }) {
  const { id, spout, tasks } = node.component;
  const [kind, mark] = markOf(id, figures, live);
  const waiting = spout ? null : figures?.queued;
  const drops =
    live.shedding &&
    figures?.shed_per_second > 0 &&
    `drops ${rate(figures.shed_per_second)}, keeps ${percent(keptOf(live, figures))}`;
  const facts = [
    rate(figures?.per_second),
    `${percent(figures?.busy)} busy`,
    waiting > 0 && `${count(waiting)} queued`,
    mark,
    drops,
    isCritical && "on the critical path",
  ];
  const barWidth = NODE.width - 24;
  return html`<a
    class="node ${kind} ${isCritical ? "critical" : ""}"
    href=${link({ page: "component", topology: live.id, component: id, span })}
    aria-label="${spout ? "Spout" : "Bolt"} ${id}: ${facts.filter(Boolean).join(", ")}"
  >
    <g transform="translate(${node.x - NODE.width / 2},${node.y - NODE.height / 2})">
      <title>
        ${id}: a ${spout ? "spout" : "bolt"} of ${tasks} ${tasks === 1 ? "task" : "tasks"}.
        ${facts.filter(Boolean).join(", ")}
      </title>
      <rect
        class="box ${spout ? "spout" : ""}"
        width=${NODE.width}
        height=${NODE.height}
        rx=${cornerOf(node.component)}
      />
      <text class="name" x="12" y="22">${shorten(id)}</text>
      <text class="figure" x="12" y="40">${rate(figures?.per_second)}</text>
      <text class="figure end" x=${NODE.width - 12} y="40"
        >${kind !== "silent" && `${percent(figures.busy)} busy`}</text
      >
      <rect class="track" x="12" y="47" width=${barWidth} height="5" rx="2.5" />
      <rect class="load" x="12" y="47" width=${barWidth * (figures?.busy ?? 0)} height="5" rx="2.5" />
      ${mark &&
      html`<g class="mark"
        ><rect x=${NODE.width - 92} y="-10" width="84" height="17" rx="8.5" /><text
          x=${NODE.width - 50}
          y="2.5"
          >${mark}</text
        ></g
      >`}
      ${drops &&
      html`<g class="mark drops"
        ><rect x="-6" y=${NODE.height - 7} width=${NODE.width + 12} height="17" rx="8.5" /><text
          x=${NODE.width / 2}
          y=${NODE.height + 5.5}
          >${drops}</text
        ></g
      >`}
    </g>
  </a>`;
}

/** It lies beneath the edges, lest it hide their arrows. */
const Halo = ({ node: { x, y, component } }) =>
  html`<rect
    class="halo"
    x=${x - NODE.width / 2}
    y=${y - NODE.height / 2}
    ...${NODE}
    rx=${cornerOf(component)}
  />`;

function flowsByPair(edges) {
  const flows = new Map();
  for (const { source, target, per_second, full } of edges) {
    const sum = flows.get(pairOf(source, target));
    flows.set(pairOf(source, target), {
      per_second: (sum?.per_second ?? 0) + per_second,
      full: sum?.full || full,
    });
  }
  return flows;
}

function useWidth(element) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const resizes = new ResizeObserver(([{ target }]) =>
      setWidth(Math.max(target.offsetWidth - SCROLLBAR, 0)),
    );
    resizes.observe(element.current);
    return () => resizes.disconnect();
  }, []);
  return width;
}

export function Graph({ graph, live, span }) {
  const view = useRef();
  const width = useWidth(view);
  const layouts = useMemo(() => [layOut(graph, "LR"), layOut(graph, "TB")], [graph]);
  const [across, down] = layouts;
  const layout = across.width * LEAST_READABLE <= width || across.width < down.width ? across : down;
  const [zoom, setZoom] = useState(null);
  const [isWhole, setWhole] = useState(false);
  const fitting = scaleToFit(layout, width);
  const scale = zoom ?? (isWhole ? Math.min(width / layout.width, 1) : Math.max(fitting, LEAST_READABLE));
  function toggleWhole() {
    setWhole(!isWhole);
    setZoom(null);
  }

  // It follows the bottleneck only until the visitor moves the graph.
  const isMoved = useRef(false);
  useLayoutEffect(() => {
    const node = layout.nodes.find(({ component }) => component.id === live.saturated);
    const { clientWidth, clientHeight } = view.current;
    if (node && !isMoved.current)
      view.current.scrollTo(node.x * scale - clientWidth / 2, node.y * scale - clientHeight / 2);
  }, [live.saturated, scale, layout, width]);
  const noteMove = () => (isMoved.current = true);

  const figures = new Map(live.components.map((component) => [component.id, component]));
  const flows = flowsByPair(live.edges);
  const critical = live.plan?.path?.steps.map((step) => step.component) ?? [];
  const criticalPairs = new Set(critical.slice(1).map((target, i) => pairOf(critical[i], target)));
  const tools = html` ${critical.length > 0 &&
    html`<span class="legend"><i class="critical" />critical path</span>`}
    <span class="legend"><i class="full" />back-pressure</span>
    <button aria-label="Zoom out" onClick=${() => setZoom(Math.max(scale / ZOOM_STEP, 0.05))}>−</button>
    <button aria-label="Zoom in" onClick=${() => setZoom(Math.min(scale * ZOOM_STEP, 2))}>+</button>
    ${(isWhole || scale > fitting) &&
    html`<button onClick=${toggleWhole}>${isWhole ? "Show less" : "Show all"}</button>`}`;
  return html`<${Card} title="Graph" tools=${tools}>
    <div
      class="graph ${isWhole ? "whole" : ""}"
      ref=${view}
      onWheel=${noteMove}
      onPointerDown=${noteMove}
      onKeyDown=${noteMove}
    >
      <svg
        width=${layout.width * scale}
        height=${layout.height * scale}
        viewBox="0 0 ${layout.width} ${layout.height}"
      >
        <defs>
          ${["idle", "flowing", "full"].map(
            (kind) =>
              html` <marker
                id="arrow-${kind}"
                class=${kind}
                markerUnits="userSpaceOnUse"
                markerWidth="10"
                markerHeight="10"
                refX="9"
                refY="5"
                orient="auto"
              >
                <path d="M0,0 L10,5 L0,10 z" />
              </marker>`,
          )}
        </defs>
        ${layout.nodes
          .filter(({ component }) => critical.includes(component.id))
          .map((node) => html`<${Halo} node=${node} />`)}
        ${layout.edges.map(
          (edge) =>
            html`<${Edge}
              key=${edge.pair}
              edge=${edge}
              flow=${flows.get(edge.pair)}
              isCritical=${criticalPairs.has(edge.pair)}
            />`,
        )}
        ${layout.nodes.map(
          (node) =>
            html`<${Node}
              key=${node.component.id}
              node=${node}
              figures=${figures.get(node.component.id)}
              live=${live}
              span=${span}
              isCritical=${critical.includes(node.component.id)}
            />`,
        )}
      </svg>
    </div>
  <//>`;
}
