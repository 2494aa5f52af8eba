// Times the viewer on a trace of a million records: node bench/viewer.js [RANKS]
// It needs `npm ci`, and weir on PATH. Chromium draws without a GPU here, so a desktop does better.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, load } from "../tests/view/browser.js";

const RECORDS_PER_MESSAGE = 25.5;
const OPENINGS = 5;
const FRAMES = 120;

/** @type {(values: number[], share: number) => string} */
const quantile = (values, share) => [...values].sort((a, b) => a - b)[Math.floor(share * values.length)].toFixed(1);

/** @param {() => unknown} work */
async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Runs in the page. Presses keys, one a frame, and gives each frame's length.
 * @param {{keys: string[], frames: number}} plan
 */
async function press({ keys, frames }) {
  const lengths = [];
  await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < frames; frame++) {
    const start = performance.now();
    const key = keys[Math.floor((frame * keys.length) / frames)];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await new Promise(requestAnimationFrame);
    lengths.push(performance.now() - start);
  }
  return lengths;
}

const ranks = Number(process.argv[2] ?? 2);
const folder = mkdtempSync(join(tmpdir(), "weir-bench-"));
const [scenario, trace, html] = ["flood.weir", "flood.trace", "flood.html"].map((name) => join(folder, name));
const rounds = Math.ceil(1e6 / RECORDS_PER_MESSAGE / ranks / 10);
const flood = "repeat 10\nirecv prev 64\nisend next 64\nend\nwait";
writeFileSync(scenario, `ranks ${ranks}\nset credits=4 ring_slots=4\nrank all:\nrepeat ${rounds}\n${flood}\nend\n`);
const browser = await launch();
try {
  execFileSync("weir", ["run", scenario, "-o", trace]);
  const writing = await timed(() => execFileSync("weir", ["view", trace, "-o", html], { stdio: "inherit" }));
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(120_000);
  const openings = [];
  const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  // Of all Chromium's processes. One that has ended keeps the time at which it was last seen.
  const [system, cpuOf] = [await browser.newBrowserCDPSession(), new Map()];
  const cpuMs = async () => {
    for (const { id, cpuTime } of (await system.send("SystemInfo.getProcessInfo")).processInfo) cpuOf.set(id, cpuTime);
    return 1000 * [...cpuOf.values()].reduce((a, b) => a + b);
  };
  const costs = [];
  for (let i = 0; i < OPENINGS; i++) {
    await page.goto("about:blank"); // So that each opening has a new process.
    const before = await cpuMs();
    openings.push(await timed(() => load(page, html).then(painted)));
    costs.push((await cpuMs()) - before);
  }
  console.log(await page.textContent("#source"));
  console.log(`written in ${writing.toFixed(0)} ms, ${(statSync(html).size / 1e6).toFixed(1)} MB`);
  console.log(`opens in ${quantile(openings, 0.5)} ms (median of ${OPENINGS}; worst ${quantile(openings, 0.99)})`);
  console.log(`opening takes ${quantile(costs, 0.5)} ms of processor`);

  /** @type {(name: string, keys: string[]) => Promise<void>} */
  const report = async (name, keys) => {
    const before = await cpuMs();
    const lengths = await page.evaluate(press, { keys, frames: FRAMES });
    const cpu = `${(((await cpuMs()) - before) / FRAMES).toFixed(1)} ms of processor`;
    console.log(`${name}: ${quantile(lengths, 0.5)} ms a frame (95th percentile ${quantile(lengths, 0.95)}), ${cpu}`);
  };
  await report("stepping", ["ArrowRight"]);
  for (const presses of [1, 6, 12, 18]) {
    await page.evaluate(press, { keys: ["0", ...Array(presses).fill("+")], frames: presses + 1 });
    await report(
      `panning at ${Math.round(1.6 ** presses)}x`,
      Array(FRAMES / 10)
        .fill([..."]]]]][[[[["])
        .flat(),
    );
  }
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
