// Opens the viewer's pages in the machine's own Chromium: the one in $CHROMIUM, or else on PATH.
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!process.env.CHROMIUM && !found) throw new Error("cannot find chromium; install it, or set CHROMIUM");
  return process.env.CHROMIUM || found;
}

export function launch() {
  return chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Loads a page afresh, and waits until it is drawn.
 * @param {import("playwright-core").Page} page
 * @param {string} file
 */
export async function load(page, file, hash = "") {
  await page.goto("about:blank");
  await page.goto(pathToFileURL(resolve(file)) + hash);
  await page.waitForSelector("body:not([data-state=loading])");
}
