// The state machines at the cursor. Graphviz laid each out beforehand; here one instance's state is
// lit, with the edges that it has taken. The drawing follows the cursor until an instance is chosen.
import { NONE } from "./trace.js";
import { byId, make, onPick, parseDrawing } from "./util.js";
/** @import { Machine } from "./data.js" */
/** @import { Trace } from "./trace.js" */
/** @import { Viewer } from "./viewer.js" */

const MOST_INSTANCES = 12;
const LONGEST_HISTORY = 500;

/** @type {(trace: Trace, i: number) => string} */
function instanceName(trace, i) {
  const { machine, rank, peer, id } = trace.fields(i);
  const lane = trace.about.strings[trace.lane[i]];
  const where = peer === null ? `at ${rank}${id && !lane ? ` #${id}` : ""}` : `${rank}→${peer}`;
  return `${machine} ${where} ${lane}`.trim();
}

/**
 * Without Graphviz, the states are only listed.
 * @param {Machine} machine
 */
function drawingOf({ svg, states }) {
  if (svg) return parseDrawing(svg);
  return make("p", {}, ...states.map((state, n) => make("span", { class: `node s${n}` }, state)));
}

/** @type {(trace: Trace, drawing: Element, i: number) => void} */
function light(trace, drawing, i) {
  for (const part of drawing.querySelectorAll(".lit, .taken")) part.classList.remove("lit", "taken");
  /** @type {(step: number) => string} */
  const edgeOf = (step) => `.e${trace.raw(step, "from")}_${trace.raw(step, "to")}`;
  for (let step = i, n = 0; step !== NONE && n < LONGEST_HISTORY; step = trace.replaced[step], n++)
    for (const part of drawing.querySelectorAll(`${edgeOf(step)}, .s${trace.raw(step, "from")}`))
      part.classList.add("taken");
  for (const part of drawing.querySelectorAll(`${edgeOf(i)}, .s${trace.raw(i, "to")}`)) part.classList.add("lit");
}

/** @param {Viewer} viewer */
export function startMachines(viewer) {
  const { trace } = viewer;
  const drawings = trace.about.machines.map((machine) => machine && drawingOf(machine));
  let chosen = NONE;
  viewer.watch("cursor", () => {
    const { cursor, selection } = viewer;
    const steps = trace.facts(cursor, "state").filter((i) => selection.passes(i));
    const latest = steps.reduce((a, b) => Math.max(a, b), NONE);
    const shown = steps.find((i) => trace.subject[i] === chosen) ?? latest;
    const recent = steps.sort((a, b) => Number(b === shown) - Number(a === shown) || b - a).slice(0, MOST_INSTANCES);
    const buttons = recent
      .sort((a, b) => trace.subject[a] - trace.subject[b])
      .map((i) => {
        const about = { "data-subject": trace.subject[i], "aria-pressed": i === shown };
        return make("button", about, `${instanceName(trace, i)}: `, make("b", {}, String(trace.fields(i).to)));
      });
    const more = steps.length - recent.length;
    const focused = byId("instances").contains(document.activeElement);
    byId("instances").replaceChildren(...buttons, more ? `and ${more} more` : "");
    if (focused) buttons[recent.indexOf(shown)]?.focus({ preventScroll: true });
    const drawing = shown === NONE ? null : drawings[trace.raw(shown, "machine")];
    if (drawing) light(trace, drawing, shown);
    if (drawing?.parentNode !== byId("machine"))
      byId("machine").replaceChildren(drawing ?? "No state has changed yet.");
    byId("machine-name").textContent = shown === NONE ? "" : instanceName(trace, shown);
  });
  onPick(byId("instances"), "subject", (subject) => {
    chosen = subject === chosen ? NONE : subject;
    viewer.changed("cursor");
  });
}
