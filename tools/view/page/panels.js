// Beside the charts: the credits, the ring slots, the queues and the ledgers, as they are at the cursor.
import { swatch } from "./paint.js";
import { Mark, NONE, POCKET_COUNT } from "./trace.js";
import { byId, counted, make, onPick, timeText, upTo } from "./util.js";
/** @import { Series } from "./data.js" */
/** @import { Trace } from "./trace.js" */
/** @import { Viewer } from "./viewer.js" */

const MOST_COINS = 8;
const MOST_SLOTS = 128;
const MOST_RINGS = 3;
const MOST_WAITS = 6;
const MOST_LEDGERS = 60;

/** @type {(trace: Trace, sample: number) => number[]} */
const amountsIn = (trace, sample) => trace.samples.pockets.map((pocket) => pocket[sample] ?? 0);

/** @type {(id: string, items: HTMLElement[], total: number, nothing: string) => void} */
function fill(id, items, total, nothing) {
  const rest = total > items.length ? `and ${total - items.length} more; the filters narrow them` : nothing;
  byId(id).replaceChildren(...items);
  if (!total || total > items.length) byId(id).append(make("li", { class: "aside" }, rest));
}

/** @type {(viewer: Viewer, series: Series) => HTMLElement} */
function purse({ trace, cursor }, series) {
  const sample = trace.sampleAt(series, cursor);
  const amounts = amountsIn(trace, sample);
  if (!amounts.some(Boolean)) return make("li", {}, make("h3", {}, series.title, make("small", {}, "none issued")));
  const pockets = series.pockets.flatMap((name, pocket) => {
    if (!name) return [];
    const amount = amounts[pocket];
    const coins = upTo(amount > MOST_COINS ? 1 : amount).map(() => swatch(pocket));
    const parts = [make("b", {}, String(amount)), make("p", { class: amount > MOST_COINS && "heap" }, ...coins)];
    return make("div", { class: !amount && "empty", "data-pocket": pocket }, ...parts, make("small", {}, name));
  });
  const stalled = trace.samples.stalled[sample] ? make("em", {}, "stalled") : "";
  return make("li", {}, make("h3", {}, series.title, stalled), make("div", { class: "pockets" }, ...pockets));
}

/**
 * Slots are used in turn, so the pockets lie round the ring in order. From the slot that the receiver
 * will read next, they are: in flight, free, on the way back, owed and held.
 * @type {(viewer: Viewer, series: Series) => HTMLElement[]}
 */
function ring({ trace, cursor }, series) {
  const sample = trace.sampleAt(series, cursor);
  const amounts = amountsIn(trace, sample);
  const order = [1, POCKET_COUNT - 2, 0, POCKET_COUNT - 1, 4, 3, 2];
  const count = amounts.reduce((sum, amount) => sum + amount);
  if (!count) return [];
  const head = trace.samples.head[sample] % count;
  const slots = upTo(Math.min(count, MOST_SLOTS)).map((slot) => {
    let beyond = (slot - head + count) % count;
    const pocket = order.find((each) => (beyond -= amounts[each]) < 0) ?? 0;
    const title = `slot ${slot}: ${series.pockets[pocket]}`;
    return make("span", { title, "aria-current": slot === head }, swatch(pocket), String(slot));
  });
  const key = series.pockets.flatMap((name, pocket) =>
    amounts[pocket] ? make("span", {}, swatch(pocket), `${amounts[pocket]} ${name}`) : [],
  );
  key.push(make("span", {}, `slot ${head} is read next`));
  return [
    make(
      "li",
      {},
      make("h3", {}, series.title),
      make("div", { class: "slots" }, ...slots),
      make("p", { class: "key" }, ...key),
    ),
  ];
}

/**
 * The charted ledgers, and the last to change between the two ranks of the record at the cursor.
 * @param {Viewer} viewer
 */
function pursesOf(viewer) {
  const { trace, cursor, selection } = viewer;
  const pair = [trace.rank[cursor], trace.peer[cursor]];
  /** @type {(series: Series) => number} */
  const changedAt = (series) => trace.samples.record[trace.sampleAt(series, cursor)] ?? NONE;
  const between = selection.series.filter(({ usual, from, to }) => usual && pair.includes(from) && pair.includes(to));
  const latest = between.sort((a, b) => changedAt(b) - changedAt(a)).slice(0, 1);
  return [...new Set([...viewer.charts(), ...latest])];
}

/** @param {Viewer} viewer */
function showCredits(viewer) {
  const purses = pursesOf(viewer).map((series) => purse(viewer, series));
  fill("credits", purses, purses.length, "No ledger is charted. Choose one under Ledgers.");
  const { trace, cursor, selection } = viewer;
  const rings = selection.series.filter((series) => series.ring);
  const offered = rings.filter((series) => amountsIn(trace, trace.sampleAt(series, cursor)).some(Boolean));
  byId("rings-panel").hidden = !rings.length;
  fill(
    "rings",
    offered.slice(0, MOST_RINGS).flatMap((series) => ring(viewer, series)),
    offered.length,
    "No ring is in use.",
  );
}

/** @param {Viewer} viewer */
function showWaiting({ trace, cursor, selection }) {
  const excuses = trace.facts(cursor, "withhold").filter((i) => trace.mark[i] > Mark.BOOKKEEPING);
  const blocked = trace.facts(cursor, "program").filter((i) => trace.fields(i).activity === "spinning");
  const waits = [...trace.facts(cursor, "park"), ...blocked, ...excuses].filter((i) => selection.passes(i));
  /** @type {(i: number) => number} */
  const distance = (i) => (trace.rank[i] === trace.rank[cursor] ? NONE : trace.rank[i]);
  // The sort is stable, so a rank's queues stay ahead of its excuses.
  waits.sort((a, b) => trace.mark[b] - trace.mark[a] || distance(a) - distance(b));
  /** @type {Map<string, number[]>} Waits that read alike are one queue. */
  const alike = new Map();
  for (const i of waits) {
    const key = `${trace.rank[i]} ${trace.peer[i]} ${trace.lane[i]} ${trace.telling(i)}`;
    if (!alike.get(key)?.push(i)) alike.set(key, [i]);
  }
  const items = [...alike.values()].slice(0, MOST_WAITS).map((group) => {
    const i = group[0];
    const length = group.reduce((sum, each) => sum + Math.max(trace.raw(each, "count"), 0), 0);
    const queued = upTo(Math.min(length, 4 * MOST_COINS)).map(() => make("i", {}));
    const when = `${group.length > 1 ? `${group.length} like this, the first ` : ""}at ${timeText(trace.time(i))}`;
    const about = {
      href: !trace.carried[i] && `#at=${trace.rank[i]}.${trace.seq(i)}`,
      "data-record": !trace.carried[i] && i,
    };
    const queue = make("span", { class: "queue" }, ...queued, make("small", {}, when));
    return make(
      "li",
      { class: trace.mark[i] >= Mark.WAIT && "alarm" },
      make("a", about, trace.words(i).sentence, queue),
    );
  });
  fill("waiting", items, alike.size, "Nothing is waiting.");
}

/**
 * The list is rebuilt only with the filter, so that its boxes keep the keyboard's focus.
 * @param {Viewer} viewer
 */
function startLedgers(viewer) {
  const { trace } = viewer;
  /** @type {{series: Series, box: HTMLInputElement, value: HTMLElement}[]} */
  let rows = [];
  /** @type {unknown} */
  let listed = null;
  viewer.watch("cursor", () => {
    const { selection, cursor } = viewer;
    if (listed !== selection) {
      listed = selection;
      rows = selection.series.slice(0, MOST_LEDGERS).map((series) => {
        const box = make("input", { type: "checkbox", "data-series": trace.about.series.indexOf(series) });
        return { series, box, value: make("b", {}) };
      });
      const items = rows.map(({ series, box, value }) => make("li", {}, make("label", {}, box, series.title, value)));
      fill("ledgers", items, selection.series.length, "There are none.");
      byId("ledger-count").textContent = `${counted(selection.series.length, "ledger")} to chart`;
    }
    const charts = viewer.charts();
    for (const { series, box, value } of rows) {
      box.checked = charts.includes(series);
      value.textContent = String(amountsIn(trace, trace.sampleAt(series, cursor))[0]);
    }
  });
  onPick(byId("ledgers"), "series", (index) => viewer.toggleChart(index));
}

/** @param {Viewer} viewer */
export function startPanels(viewer) {
  viewer.watch("cursor", () => viewer.cursor !== NONE && showCredits(viewer));
  viewer.watch("cursor", () => showWaiting(viewer));
  onPick(byId("waiting"), "record", (i) => viewer.moveTo(i));
  startLedgers(viewer);
}
