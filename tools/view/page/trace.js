// The records, and what was true after any one of them. Fields are decoded through the trace's own
// dictionary, as `weir dump` does it. The columns are those of tools/view/reel.h.
import { placeAfter, upTo } from "./util.js";
/** @import { About, Field, Kind, Series, Table } from "./data.js" */
/** @typedef {Record<string, string | number | boolean | null>} Fields */

/** How much a record matters; see tools/view/telling.h. */
export const Mark = { BOOKKEEPING: 1, PLAIN: 2, MESSAGE: 3, STATE: 4, WAIT: 5, TROUBLE: 6 };
export const POCKET_COUNT = 7;
export const NONE = -1;

/** In the order of `enum weir_field_type`. */
const FIELD_TYPES = ["uint", "int", "bool", "hex", "word", "text", "machine", "state", "trigger", "gid"];
const NO_WORD = 255;
const KIND_BYTE = 56;
const SEQ_BYTE = 58;
/** @type {Kind} */
const UNKNOWN_KIND = { name: "unknown", text: false, fields: [] };

/** @param {number[]} bytes */
function gidText(bytes) {
  const groups = upTo(bytes.length / 2).map((n) => (bytes[2 * n] * 256 + bytes[2 * n + 1]).toString(16));
  return groups.join(":").replace(/(^|:)(0(:|$)){2,}/, "::");
}

export class Trace {
  /**
   * @param {About} about
   * @param {Record<string, Table>} tables
   */
  constructor(about, { records, notes, arrows, samples }) {
    this.about = about;
    this.records = records;
    this.notes = notes;
    this.count = records.rows;
    this.rank = records.column(2);
    this.peer = records.column(3);
    this.mark = notes.column(0);
    this.subject = notes.column(1);
    this.lane = notes.column(2);
    /** A carried record is from a gap, and is here only to bring a fact across it. */
    this.carried = notes.column(5);
    const [sent, arrived, from, to, sort, oneSided, lane, ownEnds] = upTo(8).map((i) => arrows.column(i));
    this.arrows = { count: arrows.rows, sent, arrived, from, to, sort, oneSided, lane, ownEnds };
    const [record, stalled, head, ...pockets] = upTo(3 + POCKET_COUNT).map((i) => samples.column(i));
    this.samples = { record, stalled, head, pockets };

    // A fact is the latest record on one subject. Each record knows the one that it replaced, so the
    // facts can be wound either way.
    this.latest = new Int32Array(about.subjects).fill(NONE);
    this.replaced = new Int32Array(this.count);
    for (let i = 0; i < this.count; i++) {
      this.replaced[i] = this.latest[this.subject[i]];
      this.latest[this.subject[i]] = i;
    }
    this.wound = this.count - 1;
  }

  /** @param {number} i */
  time(i) {
    return this.records.number(i, 0, 8);
  }

  /** @param {number} i */
  seq(i) {
    return this.records.number(i, SEQ_BYTE, 6);
  }

  /** @param {number} i */
  kind(i) {
    return this.about.kinds[this.records.byte(i, KIND_BYTE)] ?? UNKNOWN_KIND;
  }

  /** @type {(rank: number, seq: number) => number} */
  find(rank, seq) {
    const { planes } = this.records;
    for (let i = 0, low = SEQ_BYTE * this.count; i < this.count; i++)
      if (planes[low + i] === seq % 256 && this.rank[i] === rank && this.seq(i) === seq && !this.carried[i]) return i;
    return NONE;
  }

  /**
   * A field's own number, or NONE.
   * @type {(i: number, name: string) => number}
   */
  raw(i, name) {
    const field = this.kind(i).fields.find((each) => each.name === name);
    return field ? this.records.number(i, field.offset, field.size) : NONE;
  }

  /** @type {(i: number, field: Field) => Fields[string]} */
  decode(i, field) {
    const { offset, size, words } = field;
    const type = FIELD_TYPES[field.type];
    const bytes = upTo(size).map((at) => this.records.byte(i, offset + at));
    if (type === "text") return new TextDecoder().decode(Uint8Array.from(bytes)).split("\0")[0];
    if (type === "gid") return gidText(bytes);
    const bits = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
    const number = Number(bits);
    if (type === "hex") return `0x${bits.toString(16)}`;
    if (type === "int") return Number(BigInt.asIntN(8 * size, bits));
    if (type === "bool") return number !== 0;
    if (type === "word") return number === NO_WORD ? null : (words[number] ?? number);
    if (type === "machine") return this.about.machines[number]?.name ?? number;
    if (type !== "state" && type !== "trigger") return number;
    const machine = this.about.machines[this.raw(i, "machine")];
    return machine?.[type === "state" ? "states" : "triggers"][number] ?? number;
  }

  /**
   * The record as `weir dump --json` gives it, less any raw bytes.
   * @param {number} i
   */
  fields(i) {
    const kind = this.kind(i);
    const peer = this.peer[i] === NONE ? null : this.peer[i];
    /** @type {Fields} */
    const fields = { t: this.time(i), rank: this.rank[i], seq: this.seq(i), kind: kind.name, peer };
    for (const field of kind.fields) fields[field.name] = this.decode(i, field);
    if (kind.text) fields.text = this.about.strings[this.notes.number(i, 16, 4)];
    return fields;
  }

  /** @param {number} i */
  telling(i) {
    return this.notes.number(i, 12, 4);
  }

  /**
   * The record in words. Many records share a sentence, which has {blanks} for their fields.
   * @param {number} i
   */
  words(i) {
    const fields = this.fields(i);
    const [label, sentence, lesson] = this.about.strings[this.telling(i)]
      .split("\n")
      .map((line) => line.replace(/\{(\w+)\}/g, (blank, name) => String(fields[name] ?? blank)));
    return { label, sentence, lesson };
  }

  /**
   * The records of one kind that are the latest on their subjects, after record `i`.
   * @type {(i: number, kind: string) => number[]}
   */
  facts(i, kind) {
    for (; this.wound < i; this.wound++) this.latest[this.subject[this.wound + 1]] = this.wound + 1;
    for (; this.wound > i; this.wound--) this.latest[this.subject[this.wound]] = this.replaced[this.wound];
    const found = [];
    for (let subject = 1; subject < this.latest.length; subject++) {
      const fact = this.latest[subject];
      if (fact !== NONE && this.kind(fact).name === kind) found.push(fact);
    }
    return found;
  }

  /**
   * The sample that holds after record `i`, or NONE.
   * @type {(series: Series, i: number) => number}
   */
  sampleAt({ first, count }, i) {
    const after = placeAfter(this.samples.record, i, first, first + count);
    return after > first ? after - 1 : NONE;
  }
}
