// The buttons, keys and filters. One table names each action for its button, its key and the help.
import { mixPaints } from "./paint.js";
import { Mark, NONE } from "./trace.js";
import { byId, make, parseRanks } from "./util.js";
/** @import { Viewer } from "./viewer.js" */
/** @typedef {{id?: string, key: string, shown?: string, does: string, act: () => void}} Action */

const PLAY_STEP_MS = 1200;

/**
 * Gives the function that starts and stops playing.
 * @param {Viewer} viewer
 */
function makePlayer(viewer) {
  let timer = 0;
  const stop = () => {
    clearTimeout(timer);
    timer = 0;
    byId("play").ariaPressed = "false";
  };
  const atEnd = () => viewer.selection.stepFrom(viewer.cursor, 1) === viewer.cursor;
  const wait = () => {
    const speed = Number(byId("speed", HTMLSelectElement).value);
    const steps = Math.ceil(speed / 20);
    timer = window.setTimeout(
      () => {
        viewer.step(steps);
        if (atEnd()) stop();
        else wait();
      },
      (PLAY_STEP_MS * steps) / speed,
    );
  };
  return () => {
    if (timer) return stop();
    if (atEnd()) viewer.step(-Infinity);
    byId("play").ariaPressed = "true";
    wait();
  };
}

/** @type {(viewer: Viewer, by: number, mark: number) => void} */
function stepToMark(viewer, by, mark) {
  for (let i = viewer.cursor, next; (next = viewer.selection.stepFrom(i, by)) !== i; i = next)
    if (Math.min(viewer.trace.mark[next], Mark.WAIT) === mark) return viewer.moveTo(next);
}

/** @type {(viewer: Viewer, dark: boolean) => void} */
function setTheme(viewer, dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  mixPaints();
  viewer.changed("filter");
}

/** @type {(viewer: Viewer, evidence: number[]) => Action[]} */
function actionsOf(viewer, evidence) {
  const cited = [...new Set(evidence)].filter((i) => i !== NONE);
  const nextCited = () => cited.length && viewer.reveal(cited[(cited.indexOf(viewer.cursor) + 1) % cited.length]);
  const swapTheme = () => setTheme(viewer, document.documentElement.dataset.theme !== "dark");
  /** @type {(share: number) => void} */
  const pan = (share) => viewer.show(viewer.left + share * viewer.span, viewer.span);
  return [
    { id: "back", key: "ArrowLeft", shown: "←", does: "Step back", act: () => viewer.step(-1) },
    { id: "next", key: "ArrowRight", shown: "→", does: "Step on", act: () => viewer.step(1) },
    { id: "first", key: "Home", does: "Go to the start", act: () => viewer.step(-Infinity) },
    { id: "last", key: "End", does: "Go to the end", act: () => viewer.step(Infinity) },
    { id: "play", key: " ", shown: "Space", does: "Play or pause", act: makePlayer(viewer) },
    { key: "e", does: "Next piece of evidence", act: nextCited },
    { key: "m", does: "Next message", act: () => stepToMark(viewer, 1, Mark.MESSAGE) },
    { key: "M", does: "Previous message", act: () => stepToMark(viewer, -1, Mark.MESSAGE) },
    { key: "w", does: "Next stall or trouble", act: () => stepToMark(viewer, 1, Mark.WAIT) },
    { key: "W", does: "Previous stall or trouble", act: () => stepToMark(viewer, -1, Mark.WAIT) },
    { id: "zoom-in", key: "+", does: "Zoom in", act: () => viewer.zoom(1.6) },
    { id: "zoom-out", key: "-", does: "Zoom out", act: () => viewer.zoom(1 / 1.6) },
    { id: "fit", key: "0", does: "Show the whole trace", act: () => viewer.show(0, Infinity) },
    { key: "[", does: "Pan left", act: () => pan(-0.25) },
    { key: "]", does: "Pan right", act: () => pan(0.25) },
    { key: "a", does: "Show every record, or only the story", act: () => byId("all").click() },
    { key: "c", does: "Space records by true time, or by order", act: () => byId("clock").click() },
    { key: "/", does: "Filter by rank", act: () => byId("rank", HTMLInputElement).select() },
    { id: "theme", key: "t", does: "Light or dark", act: swapTheme },
    { id: "help", key: "?", does: "List the keys", act: () => byId("help-dialog", HTMLDialogElement).showModal() },
  ];
}

/**
 * Whether the focused element has its own use for this key.
 * @param {KeyboardEvent} event
 */
function isTaken({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return true;
  return target.closest(`input[type=text], select, dialog${key === " " ? ", button, input, summary" : ""}`) !== null;
}

/** @param {Action[]} actions */
function bindActions(actions) {
  for (const { id, key, shown = key, does, act } of actions) {
    byId("keys").append(make("dt", {}, make("kbd", {}, shown)), make("dd", {}, does));
    if (!id) continue;
    Object.assign(byId(id), { title: `${does} (${shown})`, ariaLabel: does });
    byId(id).addEventListener("click", act);
  }
  addEventListener("keydown", (event) => {
    const action = actions.find(({ key }) => key === (event.key === "=" ? "+" : event.key));
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action.act();
  });
}

/** @param {Viewer} viewer */
function bindFilters(viewer) {
  const { about, lane: lanes } = viewer.trace;
  const [rank, peer, all, clock] = ["rank", "peer", "all", "clock"].map((id) => byId(id, HTMLInputElement));
  const lane = byId("lane", HTMLSelectElement);
  const used = new Uint8Array(about.strings.length);
  for (const each of lanes) used[each] = 1;
  lane.append(
    ...about.strings.filter((name, n) => name && used[n]).map((name) => make("option", { value: name }, name)),
  );
  byId("filters").addEventListener("change", ({ target }) => {
    const wrong = [rank, peer].find((input) => parseRanks(input.value, about.ranks.length) === undefined);
    byId("filter-error").textContent = wrong
      ? `“${wrong.value}” is not a list of ranks from 0 to ${about.ranks.length - 1}, such as 0,2-5.`
      : "";
    if (wrong) return;
    viewer.setFilter({
      rank: rank.value.trim(),
      peer: peer.value.trim(),
      lane: lane.value,
      all: all.checked,
      clock: clock.checked,
    });
    if (target === rank || target === peer) /** @type {HTMLElement} */ (target).blur();
  });
  viewer.watch("filter", () => {
    ({
      rank: rank.value,
      peer: peer.value,
      lane: lane.value,
      all: all.checked,
      clock: clock.checked,
    } = viewer.selection.filter);
  });
}

/** @type {(viewer: Viewer, evidence: number[]) => void} */
export function startControls(viewer, evidence) {
  bindActions(actionsOf(viewer, evidence));
  bindFilters(viewer);
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", () => setTheme(viewer, dark.matches));
  setTheme(viewer, dark.matches);
}
