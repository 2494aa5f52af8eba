// A ledger's chart: its pockets, stacked up to what was issued, with stalls shaded. The work depends
// on the width of the view, and hardly on the number of samples.
import { box, line, pocketFills, write } from "./paint.js";
import { POCKET_COUNT } from "./trace.js";
/** @import { Series } from "./data.js" */
/** @import { Scene } from "./timeline.js" */
/** @typedef {{from: number, to: number, amounts: number[]}} Bar */
/** @typedef {{series: Series, bars: Bar[], stalls: number[][]}} Plot */

export const CHART_HEIGHT = 104;
const TITLE_HEIGHT = 24;
const STALL_HEIGHT = 13;
const NARROWEST_BAR = 3;
const MOST_AVERAGED = 24;

/**
 * Samples too close to tell apart share a bar, which shows their mean.
 * @type {(scene: Scene, series: Series) => Plot}
 */
export function plotSeries({ trace, selection, x, placeOf, first, left, right }, series) {
  const { record, stalled, pockets } = trace.samples;
  const end = series.first + series.count;
  /** @type {Plot} */
  const plot = { series, bars: [], stalls: [] };
  for (let at = Math.max(trace.sampleAt(series, first), series.first); at < end && x(record[at]) < right; ) {
    const from = Math.max(x(record[at]), left);
    const next = Math.max(at + 1, trace.sampleAt(series, selection.recordAt(placeOf(from + NARROWEST_BAR))));
    const to = next < end ? Math.min(x(record[next]), right) : right;
    const taken = Math.min(next - at, MOST_AVERAGED);
    const amounts = pockets.map((pocket) => {
      let sum = 0;
      for (let n = 0; n < taken; n++) sum += pocket[at + Math.floor((n * (next - at)) / taken)];
      return sum / taken;
    });
    plot.bars.push({ from: Math.round(from), to: Math.round(to), amounts });
    if (stalled.subarray(at, next).includes(1)) {
      const last = plot.stalls.at(-1);
      if (last && last[1] >= from) last[1] = to;
      else plot.stalls.push([from, to]);
    }
    at = next;
  }
  return plot;
}

/** @type {(scene: Scene, plot: Plot, top: number) => void} */
export function drawPlotNames({ pen, left, right }, { series }, top) {
  line(pen, "rule", 0, top + 0.5, right + 20, top + 0.5);
  const style = { bold: true, most: right - left };
  box(pen, "card", left, top + 6, write(pen, "ink", series.title, 0, -20, style) + 4, 16); // Over the cursor.
  write(pen, "ink", series.title, left, top + 14, style);
  write(pen, "muted", String(series.most), left - 8, top + TITLE_HEIGHT + STALL_HEIGHT + 4, { align: "right" });
  write(pen, "muted", "0", left - 8, top + CHART_HEIGHT - 10, { align: "right" });
}

/** @type {(scene: Scene, plot: Plot, top: number) => void} */
export function drawPlot({ pen, left, right }, { series, bars, stalls }, top) {
  const floor = top + CHART_HEIGHT - 7;
  const strip = top + TITLE_HEIGHT;
  const scale = (floor - strip - STALL_HEIGHT - 2) / Math.max(series.most, 1);
  const stacked = new Float32Array(bars.length);
  const empty = !bars.some(({ amounts }) => amounts.some(Boolean));
  if (empty) write(pen, "muted", "none are issued at this time", left, floor - 26);
  for (const [from, to] of stalls) box(pen, "stall", from, strip, Math.max(to - from, 1), floor - strip + 4);
  for (let pocket = 0; pocket < POCKET_COUNT; pocket++) {
    pen.fillStyle = pocketFills[pocket];
    pen.beginPath();
    bars.forEach(({ from, to, amounts }, n) => {
      if (!amounts[pocket]) return;
      const base = Math.round(stacked[n] * scale);
      const height = Math.round((stacked[n] += amounts[pocket]) * scale);
      pen.rect(from, floor - height, to - from, height - base);
    });
    pen.fill();
  }
  // With few enough, each credit gets a row of its own, and can be counted.
  if (scale >= 5 && !empty)
    for (let n = 1; n < series.most; n++) box(pen, "card", left, floor - Math.round(n * scale), right - left, 1);
  line(pen, "faint", left, floor + 0.5, right, floor + 0.5);
  for (const [from, to] of stalls) {
    box(pen, "red", from, strip + STALL_HEIGHT - 2, Math.max(to - from, 1), 3);
    if (to - from > 48) write(pen, "red", "stalled", from + 4, strip + 5);
  }
}
