// What `weir view` put in the page: a description in JSON, and tables. A table is stored as byte
// planes (every row's first byte, then every row's second), which deflate far better than rows do.

/**
 * @typedef {{name: string, offset: number, size: number, type: number, words: string[]}} Field
 * @typedef {{name: string, text: boolean, fields: Field[]}} Kind
 * @typedef {{name: string, states: string[], triggers: string[], svg: string | null}} Machine
 * @typedef {{title: string, from: number, to: number, lane: number, ring: boolean,
 *   usual: boolean, pockets: (string | null)[], first: number, count: number, most: number}} Series
 * @typedef {{rank: number, seq: number, t: number, says: string}} Evidence
 * @typedef {{verdict: string, cause: string | null, ranks: number[], summary: string,
 *   evidence: Evidence[]}} Verdict
 * @typedef {{at: number, records: number}} Gap Records were left out just before the one `at`.
 * @typedef {{rows: number, width: number}} Shape
 *
 * @typedef {object} About
 * @property {string} name
 * @property {string[]} ranks Their programs, where those are known.
 * @property {number} total Records in the whole trace.
 * @property {Verdict} verdict
 * @property {string[]} notices
 * @property {Gap[]} gaps
 * @property {(Kind | null)[]} kinds
 * @property {(Machine | null)[]} machines
 * @property {Series[]} series The most telling first.
 * @property {string[]} arrows The name of each sort.
 * @property {string[]} strings What the notes' sentences, texts and lanes refer to.
 * @property {number} subjects
 * @property {string | null} waits The wait-for graph, as SVG.
 * @property {string | null} sketch The same in brief, if it is large.
 * @property {Record<string, Shape>} tables In the order stored.
 */

export class Table {
  /**
   * @param {Uint8Array} planes
   * @param {number} rows
   */
  constructor(planes, rows) {
    this.planes = planes;
    this.rows = rows;
  }

  /** @type {(row: number, offset: number) => number} */
  byte(row, offset) {
    return this.planes[offset * this.rows + row];
  }

  /**
   * A little-endian number, exact up to 2^53.
   * @type {(row: number, offset: number, size: number) => number}
   */
  number(row, offset, size) {
    let value = 0;
    for (let i = size - 1; i >= 0; i--) value = value * 256 + this.byte(row, offset + i);
    return value;
  }

  /**
   * Every row's `index`th 32-bit word.
   * @param {number} index
   */
  column(index) {
    const { planes, rows } = this;
    const values = new Int32Array(rows);
    for (let row = 0, at = 4 * index * rows; row < rows; row++, at++)
      values[row] =
        planes[at] | (planes[at + rows] << 8) | (planes[at + 2 * rows] << 16) | (planes[at + 3 * rows] << 24);
    return values;
  }
}

/**
 * @param {string} base64
 * @param {number} size
 */
async function inflate(base64, size) {
  const letters = atob(base64);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) packed[i] = letters.charCodeAt(i);
  const { readable, writable } = new DecompressionStream("deflate");
  const writer = writable.getWriter();
  const written = Promise.allSettled([writer.write(packed), writer.close()]); // Reading reports errors.
  const reader = readable.getReader();
  const bytes = new Uint8Array(size);
  for (let filled = 0, chunk; (chunk = (await reader.read()).value); filled += chunk.length) bytes.set(chunk, filled);
  await written;
  return bytes;
}

/**
 * @param {string} json
 * @param {string} base64
 */
export async function loadData(json, base64) {
  const about = /** @type {About} */ (JSON.parse(json));
  const shapes = Object.entries(about.tables);
  const size = shapes.reduce((sum, [, shape]) => sum + shape.rows * shape.width, 0);
  let bytes = await inflate(base64, size);
  /** @type {Record<string, Table>} */
  const tables = {};
  for (const [name, { rows, width }] of shapes) {
    tables[name] = new Table(bytes.subarray(0, rows * width), rows);
    bytes = bytes.subarray(rows * width);
  }
  return { about, tables };
}
