// The top of the page: the doctor's verdict, its evidence as links, and the wait-for graph.
import { NONE } from "./trace.js";
import { byId, counted, make, onPick, parseDrawing, timeText } from "./util.js";
/** @import { About, Evidence } from "./data.js" */
/** @import { Viewer } from "./viewer.js" */

/** @type {(evidence: Evidence, record: number) => HTMLElement} */
function evidenceItem({ rank, seq, t, says }, record) {
  const where = `rank ${rank} #${seq}, ${timeText(t, t / 1000)}`;
  const inside = [says, " ", make("small", {}, record === NONE ? `${where}: not in this page` : where)];
  const link = { href: `#at=${rank}.${seq}`, "data-record": record };
  return make("li", {}, record === NONE ? make("span", {}, ...inside) : make("a", link, ...inside));
}

/** @param {About} about */
function showWaits({ waits, sketch }) {
  if (!waits) return;
  byId("waits").hidden = false;
  byId("waits-open").append(parseDrawing(sketch ?? waits));
  byId("waits-large").append(parseDrawing(waits));
  byId("waits-open").addEventListener("click", () => byId("waits-dialog", HTMLDialogElement).showModal());
}

/**
 * @param {Viewer} viewer
 * @param {number[]} cited The record of each piece of evidence, or NONE.
 */
export function startVerdict(viewer, cited) {
  const { name, ranks, total, verdict, notices } = viewer.trace.about;
  const title = verdict.cause ? `${verdict.verdict}: ${verdict.cause}` : verdict.verdict;
  document.title = `${name} · ${title} · Weir`;
  document.body.dataset.verdict = verdict.verdict;
  byId("verdict").textContent = title;
  byId("summary").textContent = verdict.summary;
  byId("source").textContent = `${name} · ${counted(ranks.length, "rank")} · ${counted(total, "record")}`;
  byId("notices").append(...notices.map((notice) => make("li", {}, notice)));
  const items = verdict.evidence.map((evidence, n) => evidenceItem(evidence, cited[n]));
  byId("evidence").append(...items);
  onPick(byId("evidence"), "record", (i) => viewer.reveal(i));
  viewer.watch("cursor", () => items.forEach((item, n) => (item.ariaCurrent = String(cited[n] === viewer.cursor))));
  showWaits(viewer.trace.about);
}
