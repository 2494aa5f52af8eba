// One canvas holds all that shares the time axis: a map of the whole trace, the ruler, the sequence
// chart and the ledgers' charts.
import { CHART_HEIGHT, drawPlot, drawPlotNames, plotSeries } from "./ledgers.js";
import { box, colour, drawArrow, drawGlyph, line, penFor, swatch, write } from "./paint.js";
import { GAP_ROOM } from "./selection.js";
import { SequenceChart, sequenceHeight } from "./sequence.js";
import { Mark, NONE } from "./trace.js";
import { byId, clamp, counted, make, timeText, trackWidth } from "./util.js";
/** @import { Plot } from "./ledgers.js" */
/** @import { Pen } from "./paint.js" */
/** @import { Viewer } from "./viewer.js" */
/** @typedef {ReturnType<typeof sceneOf>} Scene */

const MAP_HEIGHT = 24;
const RULER_HEIGHT = 32;
const FLAG_Y = MAP_HEIGHT + 24;
const TICK_SPACING = 120;

/** @type {(width: number) => {left: number, right: number}} */
const marginsOf = (width) => ({ left: width < 600 ? 58 : 78, right: width - 12 });

/**
 * What the parts of one frame share.
 * @param {Viewer} viewer
 * @param {Pen} pen
 * @param {number} width
 */
function sceneOf(viewer, pen, width) {
  const { trace, selection, cursor, span } = viewer;
  const { left, right } = marginsOf(width);
  const scale = (right - left) / span;
  /** @type {(i: number) => number} */
  const x = (i) => left + (selection.place[i] - viewer.left) * scale;
  /** @type {(at: number) => number} */
  const placeOf = (at) => viewer.left + (at - left) / scale;
  const [first, last] = [selection.recordAt(viewer.left), selection.recordAt(viewer.left + span)];
  const plots = /** @type {Plot[]} */ ([]);
  return { pen, trace, selection, cursor, left, right, scale, x, placeOf, first, last, plots };
}

/** @type {(scene: Scene, evidence: number[]) => void} */
function drawMap({ pen, selection, cursor, left, right, placeOf }, evidence) {
  /** @type {(place: number) => number} */
  const at = (place) => clamp(left + ((place - selection.start) / selection.length) * (right - left), left, right);
  write(pen, "muted", "whole", left - 8, 13, { align: "right" });
  box(pen, "rule", left, 10, right - left, 6);
  const [from, to] = [at(placeOf(left)), at(placeOf(right))];
  box(pen, "sky", Math.min(from, right - 4), 8, Math.max(to - from, 4), 10);
  for (const i of evidence) if (i !== NONE) drawGlyph(pen, Mark.WAIT, at(selection.place[i]), 13);
  box(pen, "ink", at(selection.place[cursor]) - 1, 5, 2, 16);
}

/**
 * In true time the ticks are round numbers. Otherwise each gives the time of the record under it.
 * @type {(scene: Scene, height: number) => void}
 */
function drawRuler({ pen, trace, selection, left, right, scale, placeOf }, height) {
  const rough = TICK_SPACING / scale;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= 0.8 * rough) ?? 10);
  /** @type {(place: number) => number} */
  const timeAt = (place) => (selection.filter.clock ? place : trace.time(selection.stepNear(place)));
  const grain = selection.filter.clock ? step : (timeAt(placeOf(right)) - timeAt(placeOf(left))) / 50;
  let previous = "";
  for (let tick = Math.max(Math.ceil(placeOf(left) / step), 0); tick * step < placeOf(right); tick++) {
    const x = Math.round(left + (tick * step - placeOf(left)) * scale) + 0.5;
    const time = timeAt(tick * step);
    const text = timeText(time, Math.min(grain, time / 100));
    if (text === previous || x > right - 50) continue;
    previous = text;
    line(pen, "rule", x, MAP_HEIGHT + 2, x, height);
    write(pen, "muted", text, x + 4, MAP_HEIGHT + 8);
  }
}

/** @type {(scene: Scene, height: number) => void} */
function drawGaps({ pen, trace, selection, x, scale }, height) {
  for (const { at, records } of trace.about.gaps) {
    const wide = selection.filter.clock ? 16 : Math.max(GAP_ROOM * scale - 8, 16);
    const from = at < trace.count ? x(at) - wide - 4 : x(at - 1) + 8;
    box(pen, "rule", from, MAP_HEIGHT, wide, height);
    pen.save();
    pen.translate(from + wide / 2, MAP_HEIGHT + RULER_HEIGHT + 80);
    pen.rotate(-Math.PI / 2);
    write(pen, "ink", `${counted(records, "record")} left out`, 0, 0, { align: "center" });
    pen.restore();
  }
}

/**
 * What has yet to happen is paler. Evidence is numbered as in the verdict.
 * @type {(scene: Scene, evidence: number[], height: number) => void}
 */
function drawCursor({ pen, x, cursor, right, left }, evidence, height) {
  const at = Math.round(x(cursor));
  const veil = clamp(at, left, right);
  box(pen, "veil", veil, MAP_HEIGHT + RULER_HEIGHT, right - veil, height);
  box(pen, "ink", at - 1, MAP_HEIGHT + 2, 2, height);
  let previous = -Infinity;
  const flags = evidence.map((i, n) => ({ i, n })).filter(({ i }) => i !== NONE && x(i) > left && x(i) < right);
  for (const { i, n } of flags.sort((a, b) => b.i - a.i)) {
    previous = previous > 0 ? Math.min(x(i), previous - 18) : Math.min(x(i), right - 9);
    pen.fillStyle = colour("tone");
    pen.beginPath();
    pen.arc(previous, FLAG_Y, 8.5, 0, 2 * Math.PI);
    pen.fill();
    write(pen, "card", String(n + 1), previous, FLAG_Y + 1, { align: "center", bold: true });
  }
}

/** @type {(viewer: Viewer, canvas: HTMLCanvasElement, width: number, evidence: number[]) => void} */
function drawTimeline(viewer, canvas, width, evidence) {
  const charts = viewer.charts();
  const chartsTop = MAP_HEIGHT + RULER_HEIGHT + sequenceHeight(viewer.selection.lifelines.length);
  const height = chartsTop + charts.length * CHART_HEIGHT;
  const pen = penFor(canvas, width, height);
  if (!viewer.trace.count) return;
  const scene = sceneOf(viewer, pen, width);
  scene.plots = charts.map((series) => plotSeries(scene, series));
  const sequence = new SequenceChart(scene, MAP_HEIGHT + RULER_HEIGHT);
  pen.save();
  pen.beginPath();
  pen.rect(scene.left, MAP_HEIGHT, scene.right - scene.left, height);
  pen.clip();
  if (viewer.selection.steps.length) drawRuler(scene, chartsTop);
  sequence.draw();
  scene.plots.forEach((plot, n) => drawPlot(scene, plot, chartsTop + n * CHART_HEIGHT));
  drawGaps(scene, height);
  drawCursor(scene, evidence, height);
  pen.restore();
  drawMap(scene, evidence);
  sequence.drawNames();
  scene.plots.forEach((plot, n) => drawPlotNames(scene, plot, chartsTop + n * CHART_HEIGHT));
}

/** @param {Viewer} viewer */
function drawLegend(viewer) {
  /** @type {(name: string, width: number, draw: (pen: Pen) => void) => HTMLElement} */
  const entry = (name, width, draw) => {
    const canvas = make("canvas", {});
    draw(penFor(canvas, width, 16));
    return make("li", {}, canvas, name);
  };
  const { trace, selection } = viewer;
  const sorts = new Set();
  const { sort: sortOf, arrived, oneSided } = trace.arrows;
  for (const a of selection.arrows) sorts.add(sortOf[a]);
  const lost = selection.arrows.some((a) => arrived[a] === NONE && !oneSided[a]);
  /** @type {[string, number][]} */
  const marks = [
    ["state change", Mark.STATE],
    ["must wait", Mark.WAIT],
  ];
  if (selection.troubles.length) marks.push(["trouble", Mark.TROUBLE]);
  /** @type {Map<string, HTMLElement>} */
  const pockets = new Map();
  for (const series of viewer.charts())
    series.pockets.forEach((name, pocket) => name && pockets.set(name, make("li", {}, swatch(pocket), name)));
  byId("legend").replaceChildren(
    ...[...sorts]
      .sort()
      .map((sort) => entry(trace.about.arrows[sort], 34, (pen) => drawArrow(pen, sort, [1, 8, 32, 8]))),
    lost ? entry("no arrival", 24, (pen) => drawArrow(pen, 0, [1, 8, 18, 8], 1, "lost")) : "",
    ...marks.map(([name, mark]) => entry(name, 16, (pen) => drawGlyph(pen, mark, 8, 9))),
  );
  byId("pocket-legend").replaceChildren(...pockets.values());
}

/**
 * Dragging pans, a click moves the cursor, and Ctrl with the wheel, or a pinch, zooms.
 * @type {(viewer: Viewer, canvas: HTMLCanvasElement) => void}
 */
function followPointer(viewer, canvas) {
  /** @type {(event: MouseEvent) => number} */
  const shareOf = (event) => {
    const { left, right } = marginsOf(canvas.clientWidth);
    return (event.offsetX - left) / (right - left);
  };
  /** @type {(event: MouseEvent) => number} */
  const stepUnder = (event) => viewer.selection.stepNear(viewer.left + shareOf(event) * viewer.span);
  /** @type {{share: number, left: number, onMap: boolean, moved: boolean} | null} */
  let grip = null;
  /** @type {(event: PointerEvent) => void} */
  const drag = (event) => {
    if (!grip) return;
    const { start, length } = viewer.selection;
    const moved = shareOf(event) - grip.share;
    grip.moved ||= grip.onMap || Math.abs(moved) * canvas.clientWidth > 4;
    if (grip.onMap) viewer.show(start + shareOf(event) * length - viewer.span / 2, viewer.span);
    else if (grip.moved) viewer.show(grip.left - moved * viewer.span, viewer.span);
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    grip = { share: shareOf(event), left: viewer.left, onMap: event.offsetY < MAP_HEIGHT, moved: false };
    drag(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    drag(event);
    const near = grip || event.offsetY < MAP_HEIGHT ? NONE : stepUnder(event);
    canvas.title = near === NONE ? "" : viewer.trace.words(near).sentence;
  });
  canvas.addEventListener("pointercancel", () => (grip = null));
  canvas.addEventListener("pointerup", (event) => {
    if (grip && !grip.moved) viewer.moveTo(stepUnder(event));
    grip = null;
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey)
        viewer.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), viewer.left + shareOf(event) * viewer.span);
      else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
        viewer.show(viewer.left + (sideways / canvas.clientWidth) * viewer.span, viewer.span);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}

/** @type {(viewer: Viewer, evidence: number[]) => void} */
export function startTimeline(viewer, evidence) {
  const canvas = byId("timeline", HTMLCanvasElement);
  viewer.watch("filter", () => drawLegend(viewer));
  const size = trackWidth(canvas, () => viewer.changed("view"));
  viewer.watch("view", () => drawTimeline(viewer, canvas, size.width, evidence));
  followPointer(viewer, canvas);
}
