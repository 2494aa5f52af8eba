// The record at the cursor in plain words, its fields, and the records around it.
import { Mark, NONE } from "./trace.js";
import { byId, make, onPick, placeAfter, timeText } from "./util.js";
/** @import { Viewer } from "./viewer.js" */

const LOG_ROWS = 9;

/** @param {Viewer} viewer */
function narrate({ trace, cursor, selection }) {
  const { steps } = selection;
  byId("position").textContent = steps.length
    ? `step ${placeAfter(steps, cursor).toLocaleString("en")} of ${steps.length.toLocaleString("en")}`
    : "no record passes the filters";
  if (cursor === NONE) return;
  const { sentence, lesson } = trace.words(cursor);
  byId("moment").textContent = `${timeText(trace.time(cursor), 1)} · rank ${trace.rank[cursor]} #${trace.seq(cursor)}`;
  byId("sentence").textContent = sentence;
  byId("sentence").classList.toggle("alarm", trace.mark[cursor] >= Mark.WAIT);
  byId("lesson").textContent = lesson;
  byId("fields").replaceChildren(
    ...Object.entries(trace.fields(cursor)).map(([name, value]) =>
      make("div", {}, make("dt", {}, name), make("dd", {}, String(value))),
    ),
  );
}

/** @param {Viewer} viewer */
function listRecords({ trace, cursor, selection: { steps } }) {
  const first = Math.max(0, Math.min(placeAfter(steps, cursor) - (LOG_ROWS + 1) / 2, steps.length - LOG_ROWS));
  const rows = [...steps.subarray(first, first + LOG_ROWS)].map((i) => {
    const cells = [
      trace.time(i) < 1e6 ? `${(trace.time(i) / 1e3).toFixed(3)} µs` : `${(trace.time(i) / 1e6).toFixed(4)} ms`,
      trace.rank[i],
      trace.seq(i),
      trace.kind(i).name,
      trace.words(i).sentence,
    ];
    const about = { "data-record": i, "aria-current": i === cursor, class: trace.mark[i] >= Mark.WAIT && "alarm" };
    return make("tr", about, ...cells.map((cell) => make("td", {}, String(cell))));
  });
  byId("log").replaceChildren(...rows);
}

/** @param {Viewer} viewer */
export function startNarration(viewer) {
  viewer.watch("cursor", () => narrate(viewer));
  viewer.watch("cursor", () => listRecords(viewer));
  onPick(byId("log"), "record", (i) => viewer.moveTo(i));
}
