// What the filters leave of a trace, and where each record falls on the axis. Records are spaced by
// order unless true time is asked for: a hang would otherwise squeeze the story into one corner.
import { Mark, NONE } from "./trace.js";
import { parseRanks, placeAfter, upTo } from "./util.js";
/** @import { Trace } from "./trace.js" */
/** @import { Series } from "./data.js" */
/** @typedef {{rank: string, peer: string, lane: string, all: boolean, clock: boolean}} Filter */

/** The room that a record takes, by its mark. */
const ROOM = [0, 0.25, 0.45, 1.6, 0.6, 1, 1.6];
export const GAP_ROOM = 8;
const MOST_NEIGHBOURS = 8;

export class Selection {
  /**
   * @param {Trace} trace
   * @param {Filter} filter
   */
  constructor(trace, filter) {
    const { ranks, strings } = trace.about;
    this.trace = trace;
    this.filter = filter;
    this.ranks = parseRanks(filter.rank, ranks.length);
    this.peers = parseRanks(filter.peer, ranks.length);
    this.lane = filter.lane ? strings.indexOf(filter.lane) : 0;
    /** Each record's place on the axis. */
    this.place = new Float64Array(trace.count);
    /** The records that stepping stops at. */
    this.steps = this.lay();
    this.troubles = this.steps.filter((i) => trace.mark[i] === Mark.TROUBLE);
    this.start = this.place[0] ?? 0;
    this.length = Math.max((this.place.at(-1) ?? 0) - this.start, 1);
    this.arrows = this.chooseArrows();
    this.reach = this.measureReach();
    this.lifelines = this.chooseLifelines();
    this.series = trace.about.series.filter((series) => this.hasSeries(series));
  }

  /**
   * What belongs to no lane passes the lane's filter, since it concerns them all.
   * @type {(rank: number, peer: number, lane: number) => boolean}
   */
  allows(rank, peer, lane) {
    return (
      (!this.ranks || this.ranks[rank] === 1) &&
      (!this.peers || this.peers[peer] === 1) &&
      (!this.lane || !lane || lane === this.lane)
    );
  }

  /** @param {number} i */
  passes(i) {
    return this.allows(this.trace.rank[i], this.trace.peer[i], this.trace.lane[i]);
  }

  /** @param {Series} series */
  hasSeries({ from, to, lane }) {
    return this.allows(from, to, lane) || (to !== NONE && this.allows(to, from, lane));
  }

  lay() {
    const { trace, place } = this;
    const { all, clock } = this.filter;
    const steps = new Int32Array(trace.count);
    const gaps = trace.about.gaps.map((gap) => gap.at);
    const opening = trace.carried.indexOf(0);
    let count = 0;
    for (let i = 0, at = 0, time = 0, gap = 0; i < trace.count; i++) {
      if (i === gaps[gap] && ++gap) at += GAP_ROOM;
      const mark = trace.mark[i];
      const stops = (all || mark > Mark.BOOKKEEPING) && !trace.carried[i] && this.passes(i);
      if (stops) steps[count++] = i;
      const farEnd = mark === Mark.MESSAGE && this.allows(trace.peer[i], trace.rank[i], trace.lane[i]);
      const room = stops ? ROOM[mark] : farEnd ? ROOM[mark] / 2 : 0;
      place[i] = clock ? (time = Math.max(time, trace.time(Math.max(i, opening)))) : at + room / 2;
      at += room;
    }
    return steps.subarray(0, count);
  }

  chooseArrows() {
    const { count, from, to, lane } = this.trace.arrows;
    const chosen = new Int32Array(count);
    let kept = 0;
    for (let a = 0; a < count; a++)
      if (this.allows(from[a], to[a], lane[a]) || this.allows(to[a], from[a], lane[a])) chosen[kept++] = a;
    return chosen.subarray(0, kept);
  }

  /** Arrows are in order of starting. With the furthest end so far, those in view are a range. */
  measureReach() {
    const { sent, arrived } = this.trace.arrows;
    const starts = this.arrows.map((a) => (sent[a] === NONE ? arrived[a] : sent[a]));
    let furthest = 0;
    const ends = this.arrows.map((a) => (furthest = Math.max(furthest, sent[a], arrived[a])));
    return { starts, ends };
  }

  /** The chosen ranks, and those they talk to. If those are many, they share one line, NONE. */
  chooseLifelines() {
    const everyone = upTo(this.trace.about.ranks.length);
    if (!this.ranks && !this.peers) return everyone;
    const chosen = new Set(everyone.filter((rank) => this.ranks?.[rank] || this.peers?.[rank]));
    const involved = new Set(chosen);
    for (const a of this.arrows) involved.add(this.trace.arrows.from[a]).add(this.trace.arrows.to[a]);
    if (involved.size - chosen.size > MOST_NEIGHBOURS) return [...chosen, NONE];
    return everyone.filter((rank) => involved.has(rank));
  }

  /**
   * The record `by` steps from record `i`, which need not be a step itself.
   * @type {(i: number, by: number) => number}
   */
  stepFrom(i, by) {
    const { steps } = this;
    const at = by > 0 ? placeAfter(steps, i) + by - 1 : placeAfter(steps, i - 1) + by;
    const found = steps[Math.max(0, Math.min(steps.length - 1, at))] ?? i;
    return (found - i) * by > 0 ? found : i;
  }

  /**
   * The last record at or before a place on the axis.
   * @param {number} place
   */
  recordAt(place) {
    return placeAfter(this.place, place) - 1;
  }

  /** @param {number} place */
  stepNear(place) {
    const after = placeAfter(this.steps, this.recordAt(place));
    const [left, right] = [this.steps[after - 1], this.steps[after]];
    if (left === undefined || right === undefined) return left ?? right ?? NONE;
    return place - this.place[left] <= this.place[right] - place ? left : right;
  }
}
