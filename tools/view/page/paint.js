// Colours, patterns and arrows. Whatever has a colour also has a pattern, a dash or a shape of its
// own, so the page reads the same in grey.
import { make } from "./util.js";
/** @typedef {CanvasRenderingContext2D} Pen */

export const FONT = 'system-ui, -apple-system, "Segoe UI", "DejaVu Sans", sans-serif';
const TILE = 8;

/** By pocket: its colour, and the strokes of its pattern as x1, y1, x2, y2. */
const POCKET_LOOKS = [
  { colour: "blue", strokes: [] },
  {
    colour: "sky",
    strokes: [
      [0, 8, 8, 0],
      [-1, 1, 1, -1],
      [7, 9, 9, 7],
    ],
  },
  { colour: "purple", strokes: [[3, 4, 5, 4]] },
  { colour: "orange", strokes: [[4, 0, 4, 8]] },
  {
    colour: "green",
    strokes: [
      [0, 0, 8, 8],
      [-1, 7, 1, 9],
      [7, -1, 9, 1],
    ],
  },
  { colour: "faint", strokes: [[0, 4, 8, 4]] },
  {
    colour: "red",
    strokes: [
      [0, 0, 8, 8],
      [0, 8, 8, 0],
    ],
  },
];

/** By sort of arrow, in the order of `enum weir_arrow`. */
const ARROW_LOOKS = [
  { colour: "muted", dash: [], head: "open" },
  { colour: "muted", dash: [2, 3], head: "open" },
  { colour: "blue", dash: [], head: "solid" },
  { colour: "green", dash: [], head: "double" },
  { colour: "orange", dash: [6, 3], head: "ring" },
  { colour: "purple", dash: [], head: "square" },
  { colour: "purple", dash: [9, 3, 2, 3], head: "open" },
  { colour: "ink", dash: [2, 2], head: "square" },
];

/** @type {Map<string, string>} */
const colours = new Map();
/** @type {CanvasPattern[]} */
export const pocketFills = [];

/** @param {string} name */
export function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colours.get(name) ?? "";
}

/**
 * Sizes a canvas in CSS pixels, and clears it.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => Pen}
 */
export function penFor(canvas, width, height) {
  const [wide, high] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  canvas.style.height = `${height}px`;
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.textBaseline = "middle";
  return pen;
}

/** Reads the theme anew. The style sheet gets the same patterns as the canvas. */
export function mixPaints() {
  colours.clear();
  POCKET_LOOKS.forEach((look, pocket) => {
    const tile = make("canvas", {});
    const pen = penFor(tile, TILE, TILE);
    box(pen, look.colour, 0, 0, TILE + 1, TILE + 1);
    pen.globalAlpha = 0.55;
    for (const [x1, y1, x2, y2] of look.strokes) line(pen, "card", x1, y1, x2, y2, 1.6);
    pocketFills[pocket] = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
    pocketFills[pocket].setTransform(new DOMMatrix().scale(TILE / tile.width));
    document.body.style.setProperty(`--pocket-${pocket}`, `url(${tile.toDataURL()})`);
  });
}

/** @type {(pocket: number, title?: string) => HTMLElement} */
export function swatch(pocket, title) {
  const element = make("i", { class: "swatch", title: title ?? false });
  element.style.backgroundImage = `var(--pocket-${pocket})`;
  return element;
}

/** @type {(pen: Pen, name: string, x: number, y: number, width: number, height: number) => void} */
export function box(pen, name, x, y, width, height) {
  pen.fillStyle = colour(name);
  pen.fillRect(x, y, width, height);
}

/** @type {(pen: Pen, name: string, x1: number, y1: number, x2: number, y2: number, width?: number) => void} */
export function line(pen, name, x1, y1, x2, y2, width = 1) {
  pen.strokeStyle = colour(name);
  pen.lineWidth = width;
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x2, y2);
  pen.stroke();
}

/**
 * Gives the text's width.
 * @type {(pen: Pen, name: string, text: string, x: number, y: number,
 *   style?: {align?: CanvasTextAlign, bold?: boolean, halo?: boolean, most?: number}) => number}
 */
export function write(pen, name, text, x, y, { align = "left", bold = false, halo = false, most } = {}) {
  pen.font = `${bold ? "600 12px" : "11px"} ${FONT}`;
  pen.textAlign = align;
  if (halo) {
    Object.assign(pen, { strokeStyle: colour("card"), lineWidth: 4, lineJoin: "round" });
    pen.strokeText(text, x, y, most);
  }
  pen.fillStyle = colour(name);
  pen.fillText(text, x, y, most);
  return pen.measureText(text).width;
}

/** @param {number} sort */
export function arrowLook(sort) {
  return ARROW_LOOKS[sort] ?? ARROW_LOOKS[0];
}

/** @type {(pen: Pen, head: string) => void} */
function drawHead(pen, head) {
  pen.beginPath();
  if (head === "ring") pen.arc(-5, 0, 3.6, 0, 2 * Math.PI);
  else if (head === "square") pen.rect(-7, -3.5, 7, 7);
  else if (head === "lost") for (const y of [-4, 4]) polyline(pen, [-4, y, 4, -y]);
  else for (const x of head === "double" ? [0, -6] : [0]) polyline(pen, [x - 8, -3.6, x, 0, x - 8, 3.6]);
  if (head === "ring") pen.fillStyle = colour("card");
  if (head !== "open" && head !== "lost") pen.fill();
  pen.stroke();
}

/** @type {(pen: Pen, points: number[]) => void} */
export function polyline(pen, points) {
  pen.moveTo(points[0], points[1]);
  for (let i = 2; i < points.length; i += 2) pen.lineTo(points[i], points[i + 1]);
}

/** @type {(pen: Pen, sort: number, ends: number[], width?: number, head?: string) => void} */
export function drawArrow(pen, sort, [x1, y1, x2, y2], width = 1.4, head = arrowLook(sort).head) {
  const look = arrowLook(sort);
  pen.save();
  pen.setLineDash(look.dash);
  line(pen, look.colour, x1, y1, x2, y2, width);
  pen.setLineDash([]);
  pen.translate(x2, y2);
  pen.rotate(Math.atan2(y2 - y1, x2 - x1));
  Object.assign(pen, { fillStyle: colour(look.colour), lineWidth: 1.4, lineJoin: "round" });
  drawHead(pen, head);
  pen.restore();
}

/** By mark: a colour, and an outline around the origin. */
const GLYPHS = [
  null,
  { colour: "faint", points: [-0.8, -3, 0.8, -3, 0.8, 3, -0.8, 3] },
  { colour: "muted", points: [-0.8, -4, 0.8, -4, 0.8, 4, -0.8, 4] },
  null,
  { colour: "ink", points: [-2.5, -2.5, 2.5, -2.5, 2.5, 2.5, -2.5, 2.5] },
  { colour: "red", points: [0, -5, 4, 0, 0, 5, -4, 0] },
  { colour: "red", points: [0, -9, 8, 6, -8, 6] },
];

/** @type {(pen: Pen, mark: number, x: number, y: number) => void} */
export function drawGlyph(pen, mark, x, y) {
  const glyph = GLYPHS[mark];
  if (!glyph) return;
  pen.fillStyle = colour(glyph.colour);
  pen.beginPath();
  polyline(
    pen,
    glyph.points.map((value, i) => value + (i % 2 ? y : x)),
  );
  pen.fill();
}
