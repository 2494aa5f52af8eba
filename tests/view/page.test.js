// The page in headless Chromium, used as a reader would use it, against `weir dump --json`.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, afterEach, describe, it } from "node:test";
import { launch, load } from "./browser.js";
import { dump, record, view, watch, weir, withoutBytes } from "./support.js";
/** @import { Dumped } from "./support.js" */

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(120_000);
/** @type {string[]} */
const complaints = [];
page.on("pageerror", (error) => complaints.push(String(error)));
page.on("console", (message) => complaints.push(message.text()));
page.on("request", (request) => /^(file|data):/.test(request.url()) || complaints.push(request.url()));
// Notes what is written on the timeline, where the document cannot show it.
await page.addInitScript(() => {
  const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
  /** @type {(this: CanvasRenderingContext2D, ...place: Parameters<typeof clearRect>) => void} */
  CanvasRenderingContext2D.prototype.clearRect = function (...place) {
    this.canvas.dataset.written = "";
    clearRect.apply(this, place);
  };
  /** @type {(this: CanvasRenderingContext2D, ...what: Parameters<typeof fillText>) => void} */
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y, most) {
    if (y >= 0) this.canvas.dataset.written += `${text}\n`;
    fillText.call(this, text, x, y, most);
  };
});

/** @param {string} selector */
const texts = (selector) => page.locator(selector).allTextContents();
const written = async () => (await page.getAttribute("#timeline", "data-written"))?.split("\n") ?? [];
const lifelines = async () => (await written()).filter((text) => /^(rank \d+|others)$/.test(text));

/** @returns {Promise<Record<string, string>>} The fields of the record at the cursor. */
const shown = () =>
  page.evaluate(() =>
    Object.fromEntries(
      [...document.querySelectorAll("#fields div")].map((row) => [...row.children].map((cell) => cell.textContent)),
    ),
  );

/** @param {Dumped} dumped */
const asShown = (dumped) =>
  Object.fromEntries(Object.entries(withoutBytes(dumped)).map(([name, value]) => [name, String(value)]));

/** @type {(records: Dumped[], at: {rank: unknown, seq: unknown} | Dumped) => number} */
const placeOf = (records, at) =>
  records.findIndex(({ rank, seq }) => rank === Number(at.rank) && seq === Number(at.seq));

/** @type {(id: string, text: string) => Promise<void>} */
async function type(id, text) {
  await page.fill(id, text);
  await page.press(id, "Enter");
}

/** Steps from the first record to the last with the keyboard, and gives each "rank.seq". */
const walk = () =>
  page.evaluate(async () => {
    /** @type {(string | undefined)[]} */
    const seen = [];
    // Close up, each step has little to draw.
    for (let n = 0; n < 12; n++) document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "+", bubbles: true }));
    for (let key = "Home"; ; key = "ArrowRight") {
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
      await null;
      const at = document.getElementById("moment")?.textContent.replace(/.*rank (\d+) #/, "$1.");
      if (at === seen.at(-1)) return seen;
      seen.push(at);
    }
  });

describe("the page", () => {
  const hang = record("credit-withheld");
  const hangPage = view(hang);
  const records = dump(hang);
  const verdict = JSON.parse(weir("doctor", "--json", hang).stdout);
  const tour = record("tour");
  const tourPage = view(tour);
  after(() => browser.close());
  afterEach(() => assert.deepEqual(complaints.splice(0), []));

  /** @type {(upTo: number, test: (each: Dumped) => boolean) => Dumped | undefined} */
  const latest = (upTo, test) =>
    records
      .slice(0, upTo + 1)
      .filter(test)
      .at(-1);

  it("opens on the verdict, and each piece of evidence leads to its record", async () => {
    await load(page, hangPage);
    assert.deepEqual(await texts("#verdict, #summary"), ["deadlock: credit-withheld", verdict.summary]);
    assert.equal(await page.locator("#evidence a").count(), verdict.evidence.length);
    for (const [n, evidence] of [...verdict.evidence.entries()].reverse()) {
      const link = page.locator("#evidence a").nth(n);
      assert.ok((await link.textContent())?.startsWith(evidence.says));
      await link.click();
      const at = placeOf(records, evidence);
      assert.deepEqual(await shown(), asShown(records[at]));
      const pockets = ["peer-credits", "credits-owed"].map((name, rank) =>
        String(
          latest(
            at,
            (each) => each.kind === "credit" && each.ledger === name && each.rank === rank && each.lane === "high",
          )?.value,
        ),
      );
      assert.deepEqual(await texts('#credits li:first-child :is([data-pocket="0"], [data-pocket="3"]) b'), pockets);
    }
    await page.keyboard.press("e");
    assert.deepEqual(await shown(), asShown(records[placeOf(records, verdict.evidence[1])]));
  });

  it("shows the stall, the queue, the excuse and who waits for whom", async () => {
    await load(page, hangPage);
    const queue = latest(records.length, ({ kind, waiter }) => kind === "park" && waiter === "lane");
    assert.equal(await page.locator("#waiting .alarm .queue i").count(), queue?.count);
    assert.match(
      (await texts("#waiting")).join(),
      /8 sends to rank 1 waiting for a credit.*none is due until it owes 8/,
    );
    assert.deepEqual(await texts("#credits em"), ["stalled"]);
    assert.ok((await written()).includes("stalled"));
    assert.match((await texts("#waits-open svg")).join(), /rank 1: the culprit[^]*waits for a credit/);
    await page.keyboard.press("Home");
    assert.deepEqual(await texts("#credits em, #waiting .alarm"), []);
  });

  it("steps through every record in dump's order, or only the story", async () => {
    await load(page, hangPage);
    const story = await walk();
    await page.keyboard.press("a");
    assert.deepEqual(
      await walk(),
      records.map(({ rank, seq }) => `${rank}.${seq}`),
    );
    const told = records.filter(({ kind }) => ["post", "arrive", "state", "park"].includes(kind));
    assert.deepEqual(
      told.filter(({ rank, seq }) => !story.includes(`${rank}.${seq}`)),
      [],
    );
    assert.ok(story.length < records.length / 2);
    await page.click("#back");
    assert.deepEqual(await shown(), asShown(records[records.length - 2]));
  });

  it("tells a credit's journey in words, and lights each state", async () => {
    const spend = records.findIndex(({ ledger, why }) => ledger === "peer-credits" && why === "send");
    await load(page, hangPage, `#at=0.${records[spend].seq}`);
    assert.deepEqual(await texts("#sentence"), ["Rank 0 spends 1 credit to send to rank 1, and has 3 left."]);
    assert.deepEqual(await texts("#credits b"), ["3", "1", "0", "0", "0"]);
    await page.keyboard.press("m");
    await page.keyboard.press("m");
    assert.deepEqual(await texts("#sentence"), ["Rank 1 finds rank 0's message #0 in a receive buffer."]);
    assert.deepEqual(await texts("#credits b"), ["3", "0", "1", "0", "0"]);
    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await texts("#credits b"), ["3", "0", "0", "1", "0"]);
    for (const { rank, seq, to } of records.filter(({ kind }) => kind === "state").reverse()) {
      await page.evaluate(
        (hash) => new Promise((done) => (addEventListener("hashchange", done), (location.hash = hash))),
        `at=${rank}.${seq}`,
      );
      assert.deepEqual(await texts("#machine svg .node.lit text"), [to]);
    }
  });

  it("filters by rank, peer and lane as dump does", async () => {
    await load(page, tourPage, "#all=1");
    await type("#rank", "1");
    await type("#peer", "2");
    await page.selectOption("#lane", "low");
    await page.locator("#lane").blur();
    const expected = dump(tour, "--rank", "1", "--peer", "2").filter(({ lane }) => lane !== "high");
    assert.deepEqual(
      await walk(),
      expected.map(({ rank, seq }) => `${rank}.${seq}`),
    );
    assert.deepEqual(await lifelines(), ["rank 1", "rank 2"]);
    assert.doesNotMatch((await texts("#ledgers, #credits")).join(), /high lane|[Rr]ank 0/);
    await type("#rank", "1-7");
    assert.match((await texts("#filter-error")).join(), /“1-7” is not a list of ranks from 0 to 2/);
  });

  it("draws the ring's slots, and charts a ledger when asked", async () => {
    const arrival = dump(tour, "--kind", "arrive").filter(({ path }) => path === "ring")[4];
    await load(page, tourPage, `#at=${arrival.rank}.${arrival.seq}&rank=${arrival.rank}&peer=${arrival.peer}`);
    const slots = page
      .locator("#rings li", { hasText: `Rank ${arrival.peer} → rank ${arrival.rank}` })
      .locator(".slots span");
    assert.equal(await slots.count(), 16);
    assert.equal(await slots.nth(arrival.index).getAttribute("title"), `slot ${arrival.index}: held`);
    assert.equal(await slots.nth(arrival.index + 1).getAttribute("aria-current"), "true");
    assert.match((await texts("#legend")).join(), /handshake.*SEND.*ring write.*RDMA read/);
    await page.click("summary:has(#ledger-count)");
    assert.doesNotMatch((await written()).join(), /send.slots/);
    await page
      .locator("#ledgers label", { hasText: /send.slots/ })
      .first()
      .click();
    assert.match((await written()).join(), /send.slots/);
  });

  it("plays, zooms and pans, and keeps its place in the URL", async () => {
    await load(page, hangPage);
    await page.selectOption("#speed", "400");
    await page.keyboard.press("Tab");
    await page.click("#first");
    await page.click("#play");
    await page.waitForSelector('#play[aria-pressed="false"]');
    assert.match((await texts("#position"))[0], /^step (\d+) of \1$/);
    const before = await written();
    const box = await page.locator("#timeline").boundingBox();
    assert.ok(box);
    await page.keyboard.press("+");
    await page.mouse.move(box.x + 300, box.y + 120);
    await page.mouse.down();
    await page.mouse.move(box.x + 400, box.y + 120);
    await page.mouse.up();
    await page.mouse.click(box.x + 500, box.y + 120);
    const [fields, drawn] = [await shown(), await written()];
    assert.notDeepEqual(drawn, before);
    await page.waitForURL(new RegExp(`at=${fields.rank}\\.${fields.seq}&`));
    await load(page, hangPage, new URL(page.url()).hash);
    assert.deepEqual([await shown(), await written()], [fields, drawn]);
    await load(page, hangPage, "#at=9.x&rank=z&lane=q&view=NaN_-1&charts=99&clock=1");
    assert.deepEqual(await lifelines(), ["rank 0", "rank 1"]);
  });

  it("follows the system's theme until told otherwise, and fits a phone", async () => {
    const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.setViewportSize({ width: 380, height: 700 });
    await load(page, hangPage);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
    const light = await paper();
    await page.emulateMedia({ colorScheme: "dark" });
    await page.waitForSelector("[data-theme=dark]");
    assert.notEqual(await paper(), light);
    await page.keyboard.press("t");
    assert.equal(await paper(), light);
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  it("leads into a big job through the blamed rank and the overview", async () => {
    const big = record(
      "big",
      "ranks 64\nset credits=1 ring_slots=0\nflaw no-refund\nfault post-error rank=41 nth=1",
      "rank all:\nrepeat 3\nirecv prev 8\nisend next 8\nend\nwait",
    );
    await load(page, view(big));
    assert.ok((await lifelines()).includes("rank 41") && (await lifelines()).length < 8);
    assert.match((await texts("#waits-open text")).join(), /41,42.*a.credit/);
    await page.click("#waits-open");
    assert.match(await page.innerText("#waits-dialog"), /rank 41: the culprit/);
    await page.keyboard.press("Escape");
    await page.click('#tiles [data-rank="7"]');
    assert.deepEqual(await lifelines(), ["rank 6", "rank 7", "rank 8"]);
    await page.locator("#evidence a").first().click();
    assert.equal((await shown()).rank, "41");
    await type("#rank", "");
    await page.keyboard.press("End");
    assert.deepEqual(await page.locator("#tiles .stalled").getAttribute("title"), "rank 41: stalled");
  });

  it("says that it is a window, and which evidence lies outside", async () => {
    const calls = records.filter(({ kind, call }) => kind === "call" && call === "put");
    const [from, to] = [calls[1].t, calls[5].t];
    await load(page, view(hang, "--from", `${from}ns`, "--to", `${to}ns`));
    assert.match((await texts("#notices"))[0], /This page is a window/);
    assert.ok((await written()).some((text) => /^\d+ records left out$/.test(text)));
    const inside = verdict.evidence.filter((/** @type {Dumped} */ { t }) => t >= from && t <= to);
    assert.equal(await page.locator("#evidence a").count(), inside.length);
    assert.match((await texts("#evidence"))[0], /not in this page/);
    assert.deepEqual(await shown(), asShown(calls[1]));
    assert.deepEqual(await texts("#credits b"), ["3", "0", "0", "1", "0"]);
    assert.match((await texts("#instances"))[0], /endpoint 0→1: connected/);
  });

  it("keeps names as text, in HTML, JSON and SVG", async () => {
    const name = `<img src=x onerror=alert(1)> "&amp;' <!-- <script> @TABLES@ $& {t}`;
    const label = '</script><i id=x>{t}&"';
    mkdirSync(name);
    const bytes = readFileSync(`${hang}/sim.wtr`);
    for (let at; (at = bytes.indexOf("line 15: wait\0")) >= 0; ) bytes.write(`${label}\xff`, at, "latin1");
    writeFileSync(`${name}/sim.wtr`, bytes);
    const program = dump(name).find((each) => each.label?.startsWith(label));
    await load(page, view(name), `#at=0.${program?.seq}`);
    // Whether a raw "<" would end the element depends on what follows it, so none is allowed.
    assert.ok(!(await texts("#about"))[0].includes("<"));
    assert.ok((await page.title()).startsWith(name) && (await texts("#source"))[0].startsWith(name));
    assert.deepEqual(await texts("#sentence"), [`Rank 0's program is waiting (${label}\ufffd).`]);
    assert.ok((await texts("#waits-open svg text")).join("").replaceAll("\u00a0", " ").includes(label));
    assert.equal(await page.locator("img, #x").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
  });

  it("shows a verbs program's own credits and machine", async () => {
    const trace = watch("leak", "full", "verbs_credits", "--bug", "leak");
    const { evidence } = JSON.parse(weir("doctor", "--json", trace).stdout);
    const all = dump(trace);
    await load(page, view(trace));
    assert.match((await texts("#verdict"))[0], /: credit-leaked$/);
    assert.deepEqual(await shown(), asShown(all[placeOf(all, evidence[0])]));
    await page.keyboard.press("End");
    assert.match((await texts("#credits li"))[0], /credits.*stalled.*[1-9]missing/);
    assert.match((await texts("#waiting .alarm"))[0], /waiting for a credit/);
    await page.locator("#instances button", { hasText: "session 0→1" }).click();
    assert.deepEqual(await texts("#machine svg .node.lit text"), ["open"]);
    assert.match((await texts("#lane option"))[1], /^QP 0x/);
  });

  it("shows MPI ranks waiting in their calls", async () => {
    await load(page, view(`${process.env.WEIRTEST_SOURCE}/traces/mpi-send-first-tcp.wtz`));
    await page.keyboard.press("End");
    assert.equal(await page.locator("#tiles .waiting").count(), 2);
    assert.equal((await texts("#waiting a")).filter((text) => text.includes("MPI_Send")).length, 2);
    assert.ok((await written()).includes("in MPI_Send"));
  });

  it("keeps declared names as text", async () => {
    const trace = watch("odd", "full", "odd-names", '</script><img src=x> "{rank}" \\N &lt;');
    const step = dump(trace, "--kind", "state")[0];
    await load(page, view(trace), `#at=0.${step.seq}`);
    assert.deepEqual(await shown(), asShown(step));
    assert.equal((await texts("#machine svg .node.lit text")).join(" "), step.to);
    assert.ok((await texts("#sentence"))[0].includes(step.to) && (await texts("#credits"))[0].includes(step.to));
    assert.equal(await page.locator("img").count(), 0);
  });

  it("works without Graphviz, and says what is missing", async () => {
    const path = process.env.PATH ?? "";
    mkdirSync("bin");
    symlinkSync(process.env.WEIR ?? "", "bin/weir");
    process.env.PATH = resolve("bin");
    const { stderr } = weir("view", hang, "-o", "plain.html");
    process.env.PATH = path;
    assert.match(stderr, /not drawn.*graphviz/);
    await load(page, "plain.html");
    assert.deepEqual(await texts("#notices li, #machine .lit"), [stderr.trim(), "connected"]);
  });

  it("says so when it has been damaged", async () => {
    writeFileSync("damaged.html", readFileSync(hangPage, "utf8").replace(/(id="tables">.{400}).{400}/, "$1"));
    await load(page, "damaged.html");
    assert.deepEqual(await texts("#verdict"), ["This page cannot be read"]);
  });
});
