// The message sequence chart. Time runs to the right, so that the ledgers below can share its axis.
// The closer the view, the more is drawn: bare lines, then heads and marks, then labels.
import { arrowLook, box, colour, drawArrow, drawGlyph, line, polyline, write } from "./paint.js";
import { Mark, NONE } from "./trace.js";
import { clamp, placeAfter } from "./util.js";
/** @import { Scene } from "./timeline.js" */

const MOST_FULL_ARROWS = 400;
const MOST_BARE_ARROWS = 600;
const MOST_GLYPHS = 1200;
const LABELLED_STEP = 4; // Pixels.
const STUB = 26;
const PADDING = 30;

/** @param {number} lifelines */
function pitchOf(lifelines) {
  return lifelines > 24 ? Math.max(340 / lifelines, 0.25) : clamp(250 / lifelines, 16, innerHeight < 820 ? 72 : 104);
}

/** @param {number} lifelines */
export function sequenceHeight(lifelines) {
  return Math.round(2 * PADDING + (lifelines - 1) * pitchOf(lifelines));
}

export class SequenceChart {
  /**
   * @param {Scene} scene
   * @param {number} top
   */
  constructor(scene, top) {
    this.scene = scene;
    const { lifelines } = scene.selection;
    this.pitch = pitchOf(lifelines.length);
    this.middle = top + sequenceHeight(lifelines.length) / 2;
    this.lines = lifelines.map((_, row) => Math.round(top + PADDING + row * this.pitch) + 0.5);
    /** Each rank's height on the chart. */
    this.y = new Float32Array(scene.trace.about.ranks.length).fill(this.lines[lifelines.length - 1]);
    lifelines.forEach((rank, row) => (this.y[rank] = this.lines[row]));
    /** @type {number[][]} The labels so far, as left, right and y. */
    this.taken = [];
  }

  drawNames() {
    const { pen, trace, selection, left } = this.scene;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(15 / this.pitch)));
    selection.lifelines.forEach((rank, row) => {
      const blamed = trace.about.verdict.ranks[0] === rank && trace.about.verdict.cause !== null;
      const name = rank === NONE ? "others" : `rank ${rank}`;
      const style = /** @type {const} */ ({ align: "right", most: left - 12 });
      if (row % every) return;
      write(pen, blamed ? "red" : "ink", name, left - 8, this.lines[row], { ...style, bold: every === 1 });
      if (this.pitch >= 28) write(pen, "muted", trace.about.ranks[rank] ?? "", left - 8, this.lines[row] + 13, style);
    });
  }

  draw() {
    const { pen, selection, left, right, first, last } = this.scene;
    if (this.pitch >= 4) for (const y of this.lines) line(pen, "faint", left, y, right, y, this.pitch > 20 ? 3 : 1);
    this.drawStalls();
    const { starts, ends } = selection.reach;
    const arrows = selection.arrows.subarray(placeAfter(ends, first - 1), placeAfter(starts, last + 1));
    if (arrows.length > MOST_FULL_ARROWS) this.drawBare(arrows);
    else this.drawFull(arrows);

    /** @type {(list: Int32Array) => Int32Array} */
    const inView = (list) => list.subarray(placeAfter(list, first), placeAfter(list, last));
    const steps = inView(selection.steps);
    const marked = steps.length > MOST_GLYPHS ? inView(selection.troubles) : steps;
    const stride = Math.ceil(marked.length / MOST_GLYPHS);
    for (let at = 0; at < marked.length; at += stride) this.drawMark(marked[at]);
    const room = (right - left) * Math.max(this.lines.length / 2, 1);
    if (steps.length * LABELLED_STEP <= room && this.pitch >= 28) this.drawLabels(steps);
  }

  /** A sender's line is thick while it is stalled on a charted ledger. */
  drawStalls() {
    for (const { series, stalls } of this.scene.plots)
      if (this.scene.selection.lifelines.includes(series.from))
        for (const [from, to] of stalls) box(this.scene.pen, "stall-line", from, this.y[series.from] - 3, to - from, 6);
  }

  /** @param {number} i */
  drawMark(i) {
    const { pen, trace, x } = this.scene;
    drawGlyph(pen, trace.mark[i], x(i), this.y[trace.rank[i]]);
  }

  /**
   * An end that was not recorded is put a little way from the other.
   * @param {number} a
   */
  endsOf(a) {
    const { trace, x } = this.scene;
    const { sent, arrived, from, to, oneSided } = trace.arrows;
    const [y1, y2] = [this.y[from[a]], this.y[to[a]]];
    const x1 = sent[a] === NONE ? x(arrived[a]) - STUB : x(sent[a]);
    const x2 = arrived[a] === NONE ? x1 + (oneSided[a] ? STUB / 3 : STUB) : x(arrived[a]);
    return [x1, y1, x2, arrived[a] === NONE && !oneSided[a] ? y1 + 0.6 * (y2 - y1) : y2];
  }

  /** @param {Int32Array} arrows */
  drawFull(arrows) {
    const { pen, trace, cursor, left, right } = this.scene;
    const { sent, arrived, sort, oneSided, ownEnds } = trace.arrows;
    for (const a of arrows) {
      const lost = arrived[a] === NONE && !oneSided[a];
      const current = (sent[a] === cursor && ownEnds[a] & 1) || (arrived[a] === cursor && ownEnds[a] & 2);
      const ends = this.endsOf(a);
      pen.globalAlpha = ends[0] < left && ends[2] > right ? 0.25 : 1; // It only passes through.
      drawArrow(pen, sort[a], ends, current ? 3.2 : 1.3, lost ? "lost" : undefined);
    }
    pen.globalAlpha = 1;
  }

  /**
   * A sample of each sort, so that a rare sort is not lost among the common. It is chosen by a hash,
   * so that panning does not change it.
   * @param {Int32Array} arrows
   */
  drawBare(arrows) {
    const { pen, trace } = this.scene;
    const { sort } = trace.arrows;
    const counts = new Int32Array(trace.about.arrows.length);
    for (let at = 0; at < arrows.length; at++) counts[sort[arrows[at]]]++;
    const most = MOST_BARE_ARROWS / counts.filter(Boolean).length;
    const limits = Float64Array.from(counts, (count) => (2 ** 32 * most) / count);
    Object.assign(pen, { globalAlpha: 0.6, lineWidth: 0.5 });
    for (let at = 0; at < arrows.length; at++) {
      const a = arrows[at];
      if (Math.imul(a, 0x9e3779b1) >>> 0 > limits[sort[a]]) continue;
      pen.strokeStyle = colour(arrowLook(sort[a]).colour);
      pen.beginPath();
      polyline(pen, this.endsOf(a));
      pen.stroke();
    }
    pen.globalAlpha = 1;
  }

  /**
   * Labels that would overlap are left out, so the weightiest go first.
   * @param {Int32Array} steps
   */
  drawLabels(steps) {
    const { pen, trace, x, cursor, left, right } = this.scene;
    /** @type {(i: number) => number} */
    const weight = (i) => (i === cursor ? 9 : trace.mark[i] === Mark.MESSAGE ? Mark.WAIT + 0.5 : trace.mark[i]);
    const labelled = [...steps].filter((i) => trace.mark[i] > Mark.PLAIN);
    for (const i of labelled.sort((a, b) => weight(b) - weight(a))) {
      const { label } = trace.words(i);
      if (!label) continue;
      const half = write(pen, "ink", label, 0, -20) / 2 + 4;
      const centre = clamp(x(i), left + half, right - half);
      const y = this.y[trace.rank[i]];
      const side = y > this.middle ? 1 : -1;
      const rows = this.lines.length > 2 ? [-11] : [11 * side, 23 * side];
      const row = rows.find(
        (dy) => !this.taken.some(([a, b, at]) => at === y + dy && a < centre + half && b > centre - half),
      );
      if (row === undefined) continue;
      this.taken.push([centre - half, centre + half, y + row]);
      const ink = trace.mark[i] >= Mark.WAIT ? "red" : trace.mark[i] === Mark.STATE ? "muted" : "ink";
      write(pen, ink, label, centre, y + row, { align: "center", halo: true });
    }
  }
}
