// Where the reader is: the cursor, the filters and the part of the axis in view. Everything on the
// page is drawn from this, and all of it is kept in the URL.
import { Selection } from "./selection.js";
import { Mark, NONE } from "./trace.js";
import { clamp } from "./util.js";
/** @import { Filter } from "./selection.js" */
/** @import { Trace } from "./trace.js" */
/** @typedef {"view" | "cursor" | "filter"} Change Each implies those before it. */

const CHANGES = ["view", "cursor", "filter"];
const USUAL_CHARTS = 3;
const MOST_LIFELINES = 12;
const READABLE_SPAN = 110;
const URL_DELAY_MS = 150; // Browsers refuse a history that changes with every frame.

export class Viewer {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.cursor = NONE;
    this.left = 0;
    this.span = 1;
    /** @type {number[] | null} The series that the reader has chosen to chart. */
    this.pinned = null;
    /** @type {[number, () => void][]} */
    this.watchers = [];
    this.pending = NONE;
    this.urlTimer = 0;
    this.selection = this.readUrl(location.href);
    addEventListener("hashchange", (event) => this.readUrl(event.newURL));
  }

  /** @type {(change: Change, draw: () => void) => void} */
  watch(change, draw) {
    this.watchers.push([CHANGES.indexOf(change), draw]);
  }

  /** @param {Change} change */
  changed(change) {
    if (this.pending === NONE) queueMicrotask(() => this.redraw());
    this.pending = Math.max(this.pending, CHANGES.indexOf(change));
  }

  redraw() {
    const pending = this.pending;
    this.pending = NONE;
    for (const [level, draw] of this.watchers) if (level <= pending) draw();
    clearTimeout(this.urlTimer);
    this.urlTimer = window.setTimeout(() => history.replaceState(null, "", this.url()), URL_DELAY_MS);
  }

  /** @param {number} i */
  moveTo(i) {
    if (i === NONE) return;
    this.cursor = i;
    const share = (this.selection.place[i] - this.left) / this.span;
    if (share < 0.02 || share > 0.98) this.show(this.selection.place[i] - this.span / 2, this.span);
    this.changed("cursor");
  }

  /**
   * Goes to a record, and drops any filter that would hide it.
   * @param {number} i
   */
  reveal(i) {
    if (!this.selection.passes(i)) this.setFilter({ rank: this.focusOn([this.trace.rank[i]]), peer: "", lane: "" });
    this.moveTo(i);
  }

  /** @param {number} by */
  step(by) {
    this.moveTo(this.selection.stepFrom(this.cursor, by));
  }

  /** @type {(left: number, span: number) => void} */
  show(left, span) {
    const { start, length } = this.selection;
    const margin = 0.04;
    this.span = clamp(span, Math.min(6, length), length / (1 - 2 * margin));
    this.left = clamp(left, start - margin * this.span, start + length - (1 - margin) * this.span);
    this.changed("view");
  }

  /** @param {number} factor */
  zoom(factor, around = this.selection.place[this.cursor] ?? 0) {
    const share = clamp((around - this.left) / this.span, 0, 1);
    this.show(this.left, this.span / factor);
    this.show(around - share * this.span, this.span);
  }

  /** Shows as much around the cursor as can be read. */
  frame() {
    const { place, filter, ranks, lifelines } = this.selection;
    const busy = ranks ? 1 : clamp(lifelines.length / 2, 1, 6); // The ranks' records take turns.
    const span = filter.clock ? Infinity : READABLE_SPAN * busy * clamp(innerWidth / 1440, 0.4, 2);
    this.show(0, span);
    this.show((place[this.cursor] ?? 0) - this.span / 2, this.span);
  }

  /** @param {Partial<Filter>} change */
  setFilter(change) {
    this.selection = new Selection(this.trace, { ...this.selection.filter, ...change });
    const { selection, cursor } = this;
    if (selection.steps.length && !selection.passes(cursor))
      this.cursor = selection.steps[0] > cursor ? selection.steps[0] : selection.stepFrom(cursor, -1);
    this.frame();
    this.changed("filter");
  }

  charts() {
    const { pinned, selection, trace } = this;
    if (pinned) return trace.about.series.filter((_, index) => pinned.includes(index));
    const usual = selection.series.filter((series) => series.usual);
    const [first, ...rest] = usual.length ? usual : selection.series.slice(0, 2);
    if (!first) return [];
    const rings = rest.filter(({ from, to, ring }) => ring && from === first.from && to === first.to);
    return [...new Set([first, ...rings, ...rest.slice(0, USUAL_CHARTS)])].slice(0, USUAL_CHARTS);
  }

  /** @param {number} index */
  toggleChart(index) {
    const shown = this.charts().map((series) => this.trace.about.series.indexOf(series));
    this.pinned = shown.includes(index) ? shown.filter((each) => each !== index) : [...shown, index];
    this.changed("filter");
  }

  /**
   * A small job is shown whole, and a big one through a few of its ranks.
   * @param {number[]} ranks
   */
  focusOn(ranks) {
    return this.trace.about.ranks.length > MOST_LIFELINES ? [...new Set(ranks)].slice(0, 4).join(",") : "";
  }

  url() {
    const { trace, cursor, pinned } = this;
    const { rank, peer, lane, all, clock } = this.selection.filter;
    const query = new URLSearchParams({ rank });
    if (cursor !== NONE) query.set("at", `${trace.rank[cursor]}.${trace.seq(cursor)}`);
    for (const [name, value] of Object.entries({ peer, lane, all, clock })) if (value) query.set(name, String(value));
    if (pinned) query.set("charts", pinned.join("_"));
    query.set("view", `${this.left.toFixed(2)}_${this.span.toFixed(2)}`);
    return `#${query}`;
  }

  /** @type {(url: string) => Selection} */
  readUrl(url) {
    const { trace } = this;
    const { evidence, ranks } = trace.about.verdict;
    const query = new URLSearchParams(new URL(url).hash.slice(1));
    const [rank, seq] = query.get("at")?.split(".").map(Number) ?? [evidence[0]?.rank, evidence[0]?.seq];
    const cited = seq ? trace.find(rank, seq) : NONE;
    /** @type {(i: number) => boolean} */
    const isStory = (i) => trace.mark[i] > Mark.BOOKKEEPING && !trace.carried[i];
    // Whichever rank of a big job happened to start first is of no special interest.
    const ofRankZero = this.focusOn([0]) ? trace.rank.findIndex((each, i) => each === 0 && isStory(i)) : NONE;
    const opening = ofRankZero !== NONE ? ofRankZero : trace.mark.findIndex((_, i) => isStory(i));
    this.cursor = cited !== NONE ? cited : opening !== NONE ? opening : trace.count - 1;
    this.selection = new Selection(trace, {
      rank: query.get("rank") ?? this.focusOn([trace.rank[this.cursor] ?? 0, ...ranks.slice(0, 2)]),
      peer: query.get("peer") ?? "",
      lane: trace.about.strings.find((name) => name === query.get("lane")) ?? "",
      all: query.has("all"),
      clock: query.has("clock"),
    });
    this.pinned = query.get("charts")?.split("_").filter(Boolean).map(Number) ?? null;
    const [left, span] = query.get("view")?.split("_").map(Number) ?? [];
    if (Number.isFinite(left) && span > 0) this.show(left, span);
    else this.frame();
    this.changed("filter");
    return this.selection;
  }
}
