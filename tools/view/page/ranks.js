// The whole job at the cursor, whatever the filters: a tile for each rank, and a matrix of who has
// sent to whom. Clicking either sets the filters, which is the way into a big job.
import { box, colour, penFor, write } from "./paint.js";
import { Mark, NONE } from "./trace.js";
import { byId, clamp, counted, make, onPick, trackWidth, upTo } from "./util.js";
/** @import { Trace } from "./trace.js" */
/** @import { Viewer } from "./viewer.js" */

const MOST_CELLS = 256; // A side. Beyond that, ranks share cells.
const MOST_TILES = 1024;
const NUMBERED_TILES = 32;
const MATRIX_MARGIN = 30;
const CONDITIONS = [
  { name: "running", sign: "▸" },
  { name: "waiting", sign: "○" },
  { name: "stalled", sign: "◆" },
  { name: "finished", sign: "✓" },
];

/**
 * Each rank's index in CONDITIONS, and the parks that stall them.
 * @param {Viewer} viewer
 */
function conditionsOf({ trace, cursor }) {
  const conditions = new Uint8Array(trace.about.ranks.length);
  const parks = trace.facts(cursor, "park");
  for (const i of parks) conditions[trace.rank[i]] = 1;
  for (const i of trace.facts(cursor, "process")) if (trace.fields(i).news === "exit") conditions[trace.rank[i]] = 3;
  for (const i of trace.facts(cursor, "program")) {
    const { activity } = trace.fields(i);
    conditions[trace.rank[i]] = Math.max(
      0,
      CONDITIONS.findIndex(({ name }) => name === (activity === "spinning" ? "waiting" : activity)),
    );
  }
  const stalls = parks.filter((i) => trace.mark[i] >= Mark.WAIT);
  for (const i of stalls) conditions[trace.rank[i]] = 2;
  return { conditions, stalls };
}

/** @type {(trace: Trace, cursor: number, cells: number) => Int32Array} */
function trafficOf(trace, cursor, cells) {
  const { count, sent, from, to } = trace.arrows;
  const share = cells / trace.about.ranks.length;
  const traffic = new Int32Array(cells * cells);
  for (let a = 0; a < count && sent[a] <= cursor; a++)
    if (sent[a] !== NONE) traffic[Math.floor(from[a] * share) * cells + Math.floor(to[a] * share)]++;
  return traffic;
}

/**
 * Pairs that have yet to talk are grey, so that the job's pattern shows from the start.
 * @type {(viewer: Viewer, canvas: HTMLCanvasElement, width: number, stalls: number[], ever: Int32Array) => void}
 */
function drawMatrix(viewer, canvas, width, stalls, ever) {
  const { trace } = viewer;
  const ranks = trace.about.ranks.length;
  const cells = Math.min(ranks, MOST_CELLS);
  const side = width - MATRIX_MARGIN;
  const pen = penFor(canvas, width, width);
  const traffic = trafficOf(trace, viewer.cursor, cells);
  const most = traffic.reduce((a, b) => Math.max(a, b), 1);
  const cell = side / cells;
  write(pen, "muted", "messages from ↓ to →", MATRIX_MARGIN, 6);
  pen.translate(MATRIX_MARGIN, MATRIX_MARGIN);
  box(pen, "paper", 0, 0, side, side);
  traffic.forEach((count, at) => {
    if (!ever[at]) return;
    const [x, y, size] = [(at % cells) * cell, Math.floor(at / cells) * cell, cell > 8 ? cell - 1 : Math.max(cell, 2)];
    if (!count) return box(pen, cell >= 24 ? "rule" : "faint", x, y, size, size);
    pen.globalAlpha = cell >= 24 ? 0.12 + (0.3 * count) / most : 0.4 + (0.6 * count) / most;
    box(pen, "blue", x, y, size, size);
    pen.globalAlpha = 1;
    if (cell >= 24) write(pen, "ink", String(count), x + cell / 2, y + cell / 2, { align: "center", most: cell - 4 });
  });
  /** @type {(rank: number) => number} */
  const middleOf = (rank) => ((rank + 0.5) * side) / ranks;
  for (
    let rank = 0;
    rank < ranks;
    rank += 2 ** Math.max(0, Math.ceil(Math.log2((String(ranks).length * 11 * ranks) / side)))
  ) {
    write(pen, "muted", String(rank), middleOf(rank), -8, { align: "center" });
    write(pen, "muted", String(rank), -5, middleOf(rank), { align: "right" });
  }
  const least = stalls.length > 20 ? 1.5 : 4;
  for (const i of stalls.filter((each) => trace.peer[each] !== NONE)) {
    const [x, y, half] = [middleOf(trace.peer[i]), middleOf(trace.rank[i]), Math.max(cell / 2 - 1.5, least)];
    Object.assign(pen, { strokeStyle: colour("red"), lineWidth: half > 2 ? 2 : 1 });
    pen.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
}

/** @param {Viewer} viewer */
export function startRanks(viewer) {
  const { ranks: titles } = viewer.trace.about;
  const ranks = titles.length;
  const canvas = byId("matrix", HTMLCanvasElement);
  const tiles = upTo(Math.min(ranks, MOST_TILES)).map((rank) => make("button", { "data-rank": rank }));
  byId("tiles").append(...tiles);
  byId("tiles").classList.toggle("many", ranks > NUMBERED_TILES);
  canvas.style.maxWidth = `${clamp(MATRIX_MARGIN + 36 * ranks, 170, ranks > NUMBERED_TILES ? 250 : 340)}px`;
  if (viewer.focusOn([0])) byId("panels").prepend(byId("ranks-panel"));
  const ever = trafficOf(viewer.trace, Infinity, Math.min(ranks, MOST_CELLS));
  const size = trackWidth(canvas, () => viewer.changed("cursor"));
  viewer.watch("cursor", () => {
    const { conditions, stalls } = conditionsOf(viewer);
    tiles.forEach((tile, rank) => {
      const { name, sign } = CONDITIONS[conditions[rank]];
      tile.ariaPressed = String(viewer.selection.ranks?.[rank] === 1);
      if (tile.className === name) return;
      tile.className = name;
      tile.title = tile.ariaLabel = `rank ${rank}${titles[rank] && ` (${titles[rank]})`}: ${name}`;
      tile.textContent = ranks > NUMBERED_TILES ? sign : `${rank} ${sign}`;
    });
    const tally = CONDITIONS.map(({ name, sign }, n) => [sign, conditions.filter((each) => each === n).length, name]);
    byId("rank-tally").textContent = tally
      .filter(([, count]) => count)
      .map((words) => words.join("\u00a0"))
      .join("   ");
    byId("stall-tally").textContent = stalls.length ? `Boxed: ${counted(stalls.length, "stalled queue")}.` : "";
    if (size.width) drawMatrix(viewer, canvas, size.width, stalls, ever);
  });
  onPick(byId("tiles"), "rank", (rank) =>
    viewer.setFilter({ rank: viewer.selection.filter.rank === String(rank) ? "" : String(rank), peer: "" }),
  );
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const side = canvas.clientWidth - MATRIX_MARGIN;
    const [from, to] = [offsetY, offsetX].map((at) => Math.floor(((at - MATRIX_MARGIN) / side) * ranks));
    if (from >= 0 && to >= 0) viewer.setFilter({ rank: `${from},${to}`, peer: `${from},${to}` });
  });
}
