// Remakes viewer.png: node docs/pictures/viewer.js. It needs `npm ci`, and weir on PATH.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { launch, load } from "../../tests/view/browser.js";

const cwd = mkdtempSync(join(tmpdir(), "weir-picture-"));
const browser = await launch();
try {
  execFileSync("weir", ["run", "credit-withheld"], { cwd });
  execFileSync("weir", ["view", "run.trace", "-o", "run.html"], { cwd });
  const page = await browser.newPage({ viewport: { width: 1440, height: 990 }, deviceScaleFactor: 1 });
  await load(page, join(cwd, "run.html"));
  await page.screenshot({ path: fileURLToPath(new URL("viewer.png", import.meta.url)) });
} finally {
  await browser.close();
  rmSync(cwd, { recursive: true });
}
