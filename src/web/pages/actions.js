// What changes a topology. It all goes through Storm's REST API.
import { get, path, post, usePoll } from "./api.js";
import { duration, plural } from "./format.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";
import { Choice, Failure, Loading } from "./widgets.js";

/** `act(form)` is given the form's fields. The dialog stays open to show a refusal. */
function Dialog({ title, verb, isGrave, act, onClose, children }) {
  const dialog = useRef();
  const [{ isBusy, error }, setState] = useState({});
  useLayoutEffect(() => dialog.current.showModal(), []);
  async function submit(event) {
    event.preventDefault();
    if (isBusy) return;
    setState({ isBusy: true });
    try {
      await act(new FormData(event.target));
      dialog.current?.close();
    } catch (cause) {
      setState({ error: cause });
    }
  }
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
    <form onSubmit=${submit}>
      <h2>${title}</h2>
      ${children}
      <${Failure} error=${error} />
      <div class="tools">
        <button type="button" onClick=${() => dialog.current.close()}>Cancel</button>
        <button class=${isGrave ? "grave" : "main"} aria-busy=${isBusy}>${verb}</button>
      </div>
    </form>
  </dialog>`;
}

/** A button, and the dialog that it opens. */
function Opener({ label, View, isOff, ...props }) {
  const [isOpen, setOpen] = useState(false);
  return html`<button disabled=${isOff} onClick=${() => setOpen(true)}>${label}</button> ${isOpen &&
    html`<${View} ...${props} onClose=${() => setOpen(false)} />`}`;
}

const Whole = ({ label, name, value, least, most }) =>
  html`<label class="field"
    ><span>${label}</span
    ><input type="number" name=${name} defaultValue=${value} min=${least} max=${most} step="1" required
  /></label>`;

/** As Storm does, a kill or a rebalance waits for the message time-out unless told otherwise. */
function Wait({ live, label }) {
  const { data, error } = usePoll((known) => known ?? get(path`ui/topology/${live.id}/settings`), [], 1000);
  const secs = data?.["topology.message.timeout.secs"] ?? "";
  return html`<${Whole} label=${label} name="wait" value=${secs} least="0" /><${Failure} error=${error} />`;
}

const call = (live, action, body) => post(path`api/v1/topology/${live.id}/` + action, body);

function SwitchDialog({ live, onClose }) {
  const [isActive] = useState(live.status === "ACTIVE");
  const verb = isActive ? "Deactivate" : "Activate";
  return html`<${Dialog}
    title="${verb} ${live.name}?"
    verb=${verb}
    act=${() => call(live, verb.toLowerCase())}
    onClose=${onClose}
  >
    <p>
      ${isActive ? "Its spouts stop emitting. Its bolts finish what is under way." : "Its spouts emit again."}
    </p>
  <//>`;
}

const KillDialog = ({ live, onClose }) =>
  html` <${Dialog}
    title="Kill ${live.name}?"
    verb="Kill"
    isGrave
    act=${(form) => call(live, path`kill/${Number(form.get("wait"))}`)}
    onClose=${onClose}
  >
    <p>Its spouts stop at once. After the wait its workers stop, and it is removed. This cannot be undone.</p>
    <${Wait} live=${live} label="Seconds to wait" />
  <//>`;

function RebalanceDialog({ live, graph, onClose }) {
  const [before] = useState(() => ({
    workers: live.n_workers,
    executors: graph.map(({ id }) => live.components.find((component) => component.id === id)?.executors),
  }));
  // What is left as it was is not sent, since only then can a change of executors be live.
  function act(form) {
    const changed = (name, was) =>
      form.get(name) && Number(form.get(name)) !== was ? Number(form.get(name)) : undefined;
    const executors = graph
      .map(({ id }, i) => [id, changed(`executors-${i}`, before.executors[i])])
      .filter(([, n]) => n);
    const rebalanceOptions = {
      numWorkers: changed("workers", before.workers),
      executors: executors.length > 0 ? Object.fromEntries(executors) : undefined,
    };
    return call(live, path`rebalance/${Number(form.get("wait"))}`, { rebalanceOptions });
  }
  const executorsOf = ({ id, tasks }, i) =>
    before.executors[i] != null &&
    html`<${Whole}
      label="${id} (${plural(tasks, "task")})"
      name="executors-${i}"
      value=${before.executors[i]}
      least="1"
      most=${tasks}
    />`;
  return html`<${Dialog} title="Rebalance ${live.name}" verb="Rebalance" act=${act} onClose=${onClose}>
    <p>
      Its spouts pause for the wait. Workers whose tasks change then restart, and lose what they hold in
      memory.
    </p>
    <${Whole} label="Seconds to wait" name="wait" value="0" least="0" />
    <${Whole} label="Workers" name="workers" value=${before.workers || 1} least="1" />
    ${live.components.length > 0 &&
    html`<fieldset>
      <legend>Executors</legend>
      ${graph.map(executorsOf)}
    </fieldset>`}
  <//>`;
}

export function Actions(props) {
  const { status } = props.live;
  const isSettled = status === "ACTIVE" || status === "INACTIVE";
  return html`<div class="tools">
    <${Opener}
      label=${status === "INACTIVE" ? "Activate" : "Deactivate"}
      View=${SwitchDialog}
      isOff=${!isSettled}
      ...${props}
    />
    <${Opener} label="Rebalance" View=${RebalanceDialog} isOff=${!isSettled} ...${props} />
    <${Opener} label="Kill" View=${KillDialog} ...${props} />
  </div>`;
}

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"].map((level) => [level]);

function LevelsDialog({ live, graph, onClose }) {
  const [changes, setChanges] = useState(0);
  const [refusal, setRefusal] = useState();
  const [level, setLevel] = useState("DEBUG");
  const { data, error } = usePoll(() => get(path`api/v1/topology/${live.id}/logconfig`), [changes], 2000);
  const set = (logger, target_level, timeout) =>
    call(live, "logconfig", {
      namedLoggerLevels: { [logger]: { target_level, reset_level: "INFO", timeout } },
    });
  const reset = (logger) => set(logger, null, 0).then(() => setChanges(changes + 1), setRefusal);
  const chosen = Object.entries(data?.namedLoggerLevels ?? {});
  const row = ([logger, { target_level, timeout, timeout_epoch }]) =>
    html`<li key=${logger} class="field">
      <span
        ><code>${logger}</code> is at
        ${target_level}${timeout > 0 && ` for ${duration((timeout_epoch - live.time_ms) / 1000)} more`}</span
      >
      <button type="button" aria-label="Reset ${logger}" onClick=${() => reset(logger)}>Reset</button>
    </li>`;
  return html`<${Dialog}
    title="Log levels of ${live.name}"
    verb="Set"
    onClose=${onClose}
    act=${(form) => set(form.get("logger"), level, Number(form.get("timeout")))}
  >
    <p>A logger is ROOT, a component, or a Java class or package.</p>
    <label class="field"
      ><span>Logger</span><input name="logger" list="loggers" defaultValue="ROOT" required
    /></label>
    <datalist id="loggers">
      ${["ROOT", ...graph.map(({ id }) => id)].map((id) => html`<option value=${id} />`)}
    </datalist>
    <div class="field"><${Choice} label="Level" value=${level} options=${LEVELS} onChange=${setLevel} /></div>
    <${Whole} label="Seconds until it is reset (0 for never)" name="timeout" value="300" least="0" />
    <fieldset>
      <legend>Set now</legend>
      ${!data
        ? html`<${Loading} error=${error} />`
        : chosen.length > 0
          ? html`<ul>
              ${chosen.map(row)}
            </ul>`
          : html`<span class="quiet">Every logger has its own level.</span>`}
    </fieldset>
    <${Failure} error=${refusal ?? error} />
  <//>`;
}

export const LogLevels = (props) => html`<${Opener} label="Log levels" View=${LevelsDialog} ...${props} />`;
