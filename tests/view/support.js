// What the viewer's tests share. They run in a folder of their own, with weir on PATH.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { loadData } from "../../tools/view/page/data.js";
import { Trace } from "../../tools/view/page/trace.js";

/** @typedef {Record<string, any>} Dumped A line of `weir dump --json`. */

/**
 * Runs weir. A finding is no failure.
 * @param {string[]} words
 */
export function weir(...words) {
  const result = spawnSync("weir", words, { encoding: "utf8", maxBuffer: 1 << 30, timeout: 200_000 });
  assert.ok(result.status === 0 || (result.status === 1 && words[0] !== "view"), `weir ${words}: ${result.stderr}`);
  return result;
}

/** @type {(trace: string, ...options: string[]) => Dumped[]} */
export function dump(trace, ...options) {
  const lines = weir("dump", "--json", trace, ...options).stdout.split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/**
 * Runs a bundled scenario, or one with these lines, and gives its trace.
 * @type {(name: string, ...lines: string[]) => string}
 */
export function record(name, ...lines) {
  if (lines.length) writeFileSync(`${name}.weir`, lines.join("\n"));
  weir("run", lines.length ? `${name}.weir` : name, "-o", `${name}.trace`);
  return `${name}.trace`;
}

/**
 * Runs a verbs program that ends or hangs, and gives its trace.
 * @type {(name: string, mode: string, ...command: string[]) => string}
 */
export function watch(name, mode, ...command) {
  const settings = ["--set", `trace=${mode}`, "--set", "trace_tail=4KiB"];
  weir("exec", "--deterministic", "--stall", "2s", ...settings, "-o", `${name}.trace`, "--", ...command);
  return `${name}.trace`;
}

let pages = 0;

/** @type {(trace: string, ...options: string[]) => string} */
export function view(trace, ...options) {
  const file = `page ${++pages}.html`;
  weir("view", trace, "-o", file, ...options);
  return file;
}

/**
 * Reads a page's data with the page's own code, but no browser.
 * @param {string} file
 */
export async function read(file) {
  const html = readFileSync(file, "utf8");
  const [json, base64] = ["about", "tables"].map((id) => html.split(`id="${id}">`)[1].split("</script>")[0]);
  const { about, tables } = await loadData(json, base64);
  return new Trace(about, tables);
}

/**
 * The page leaves out raw bytes.
 * @param {Dumped} dumped
 */
export function withoutBytes(dumped) {
  const raw = ["headers", "bytes", "arguments", "subnets"];
  return Object.fromEntries(Object.entries(dumped).filter(([name]) => !raw.includes(name)));
}
