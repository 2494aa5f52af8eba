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
  // Without these, Chromium starts renderers for its own address bar, which cost as much as the page.
  const unwanted = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess,RenderDocument";
  const args = ["--disable-gpu", "--disable-quic", `--disable-features=${unwanted},BackForwardCache,PaintHolding`];
  return chromium.launch({ executablePath: findChromium(), args });
}

let loads = 0;

/**
 * Loads a page afresh, and waits until it is drawn.
 * @param {import("playwright-core").Page} page
 * @param {string} file
 */
export async function load(page, file, hash = "") {
  // A new query makes a new document. Going by way of a blank page would start two processes as well.
  await page.goto(`${pathToFileURL(resolve(file))}?${++loads}${hash}`);
  await page.waitForSelector("body:not([data-state=loading])");
}
