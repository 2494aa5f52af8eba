// What a page holds, record by record, against `weir dump --json`.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { NONE } from "../../tools/view/page/trace.js";
import { upTo } from "../../tools/view/page/util.js";
import { dump, read, record, view, watch, weir, withoutBytes } from "./support.js";
/** @import { Trace } from "../../tools/view/page/trace.js" */

const TRACES = `${process.env.WEIRTEST_SOURCE}/traces`;
const tour = record("tour");
const whole = await read(view(tour));
const dumped = dump(tour);

async function freePort() {
  const server = createServer();
  await new Promise((listening) => server.listen(0, "127.0.0.1", () => listening(null)));
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await new Promise((closed) => server.close(closed));
  return port;
}

/** @param {number} share */
const timeOf = (share) => `${dumped[Math.floor(share * dumped.length)].t}ns`;

/** @type {(trace: Trace, i: number) => string} */
const nameOf = (trace, i) => `${trace.rank[i]}.${trace.seq(i)}`;

/**
 * All that the panels are drawn from, for some ranks, after one record.
 * @param {Trace} trace
 * @param {number} i
 * @param {(rank: number) => boolean} wanted
 */
function stateAt(trace, i, wanted) {
  const facts = ["state", "park", "withhold", "program"].flatMap((kind) => trace.facts(i, kind));
  const { pockets, stalled, head } = trace.samples;
  const ledgers = trace.about.series.flatMap((series) => {
    const sample = trace.sampleAt(series, i);
    const amounts = [...pockets, stalled, head].map((column) => column[sample] ?? 0);
    return amounts.some(Boolean) && wanted(series.from) ? `${series.title} ${amounts}` : [];
  });
  return [...facts.filter((fact) => wanted(trace.rank[fact])).map((fact) => nameOf(trace, fact)), ...ledgers].sort();
}

/** @type {(part: Trace, full: Trace, wanted?: (rank: number) => boolean) => void} */
function assertSameState(part, full, wanted = () => true) {
  const rows = upTo(part.count).filter((i) => !part.carried[i]);
  const openings = part.about.gaps.map((gap) => gap.at);
  const titles = new Set(part.about.series.map((series) => series.title));
  assert.deepEqual(
    full.about.series.filter(({ title, from, usual }) => usual && wanted(from) && !titles.has(title)),
    [],
  );
  // A window may open or end in the middle of a step, which settles only with the step's last record.
  const settled = rows.filter((i) => part.kind(i).name === "progress");
  assert.ok(settled.length > 5);
  for (const i of [...settled, ...openings.filter((at) => at < part.count)]) {
    const expected = stateAt(full, full.find(part.rank[i], part.seq(i)), wanted);
    const found = stateAt(part, i, wanted);
    /** @type {(line: string) => boolean} */
    const compared = (line) => !line.includes(" ") || (settled.includes(i) && titles.has(line.replace(/ \S+$/, "")));
    assert.deepEqual(found.filter(compared), expected.filter(compared), `after ${nameOf(part, i)}`);
  }
}

/** @param {Trace} trace */
function assertWellTold(trace) {
  const { name } = trace.about;
  const firsts = new Map(upTo(trace.count).map((i) => [trace.telling(i), i]));
  for (const i of firsts.values()) {
    const { label, sentence, lesson } = trace.words(i);
    assert.match(sentence, /^[A-Z].*\.$/, name);
    assert.match(sentence, new RegExp(`[Rr]ank ${trace.rank[i]}\\b`));
    assert.doesNotMatch(sentence + lesson, /[{}]|unknown|undefined/, name);
    assert.equal(typeof label, "string");
  }
  for (const { rank, seq } of trace.about.verdict.evidence) assert.notEqual(trace.find(rank, seq), NONE, name);
}

test("every record decodes as dump gives it", () => {
  assert.deepEqual(
    upTo(whole.count).map((i) => whole.fields(i)),
    dumped.map(withoutBytes),
  );
});

test("each arrow joins the two ends of one message, and every sort is told apart", () => {
  const { count, sent, arrived, from, to, sort } = whole.arrows;
  const sorts = { send: "SEND", ring: "ring write", write: "RDMA write", read: "RDMA read", "fetch-add": "atomic" };
  for (const a of upTo(count)) {
    const [tail, head] = [dumped[sent[a]], dumped[arrived[a]]];
    const path = /** @type {keyof sorts} */ (tail.path);
    const expected = tail.kind === "oob-send" ? "handshake" : tail.type === "credit" ? "credit message" : sorts[path];
    assert.deepEqual([from[a], to[a], whole.about.arrows[sort[a]]], [tail.rank, tail.peer, expected]);
    if (tail.kind === "post") assert.equal(head === undefined, tail.type === "none");
    if (!head) continue;
    assert.deepEqual([head.rank, head.peer], [tail.peer, tail.rank]);
    for (const field of ["type", "number", "lane", "epoch"]) assert.equal(head[field], tail[field]);
  }
  assert.equal(count, dumped.filter(({ kind }) => kind === "post" || kind === "oob-send").length);
  assert.equal(new Set(sort).size, 7);
});

test("the pockets agree with the ledgers, and always sum", () => {
  const pocketOf = { "peer-credits": 0, "credits-owed": 3 };
  let checked = 0;
  dumped.forEach(({ ledger, kind, rank, peer, lane, value, why }, i) => {
    const pocket = pocketOf[/** @type {keyof pocketOf} */ (ledger)];
    if (kind !== "credit" || pocket === undefined || lane !== "high" || why === "withdraw") return;
    const title = `Rank ${pocket ? peer : rank} → rank ${pocket ? rank : peer}, high lane: credits`;
    const series = whole.about.series.find((each) => each.title === title);
    assert.ok(series, title);
    const amounts = whole.samples.pockets.map((column) => column[whole.sampleAt(series, i)]);
    assert.equal(amounts[pocket], value, `${title} at ${nameOf(whole, i)}`);
    assert.deepEqual([amounts.reduce((a, b) => a + b), amounts[6]], [4, 0]);
    checked++;
  });
  assert.ok(checked > 100);
});

test("every record of every kept trace has a whole sentence, and all evidence is found", async () => {
  const names = readdirSync(TRACES).filter((name) => name.endsWith(".wtz") && !/^(tour|flood)-(?!sim-srq)/.test(name));
  assert.ok(names.length > 15);
  for (const name of names) assertWellTold(await read(view(`${TRACES}/${name}`)));
});

test("a slow run's evidence is where it lost its time, and a flight trace that is whole has no notice", async () => {
  const slow = record("slow", "ranks 2\nset trace=flight\nrank 0: send 1 8\nrank 1:\ncompute 5ms\nrecv 0 8");
  const trace = await read(view(slow));
  const [{ says, rank, seq }] = trace.about.verdict.evidence;
  assert.match(says, /^Rank 0's sends to rank 1 waited 5.* for a connection/);
  assert.deepEqual([trace.kind(trace.find(rank, seq)).name, trace.about.notices], ["park", []]);
});

test("--from and --to keep what dump would, and open on the true state", async () => {
  const options = ["--from", timeOf(0.3), "--to", timeOf(0.6)];
  const part = await read(view(tour, ...options));
  const kept = upTo(part.count).filter((i) => !part.carried[i]);
  assert.deepEqual(
    kept.map((i) => part.fields(i)),
    dump(tour, ...options).map(withoutBytes),
  );
  assert.equal(
    part.about.gaps.reduce((sum, gap) => sum + gap.records, kept.length),
    dumped.length,
  );
  assert.match(part.about.notices[0], new RegExp(`window.* ${kept.length} of the trace's ${dumped.length} records`));
  assertSameState(part, whole);
});

test("--rank keeps one rank's records, and still knows both ends of its credits", async () => {
  const options = ["--rank", "1", "--from", timeOf(0.25)];
  const part = await read(view(tour, ...options));
  const kept = upTo(part.count).filter((i) => !part.carried[i]);
  assert.deepEqual(
    kept.map((i) => part.fields(i)),
    dump(tour, ...options).map(withoutBytes),
  );
  assertSameState(part, whole, (rank) => rank === 1);
  assert.ok(upTo(part.arrows.count).every((a) => part.arrows.from[a] === 1 || part.arrows.to[a] === 1));
});

test("too long a trace keeps the old leak and the late hang, and the state across the gap", async () => {
  const trace = record(
    "leak",
    "ranks 2\nset credits=2 credit_window=1 ring_slots=0\nflaw no-refund",
    "fault post-error rank=0 nth=40\nfault post-error rank=0 nth=300",
    "rank 0:\nrepeat 400\nsend 1 64\nend\nrank 1:\nrepeat 400\nrecv 0 64\nend",
  );
  const said = weir("view", trace, "-o", "cut.html", "--records", "1500").stderr;
  const [part, full] = [await read("cut.html"), await read(view(trace))];
  const kept = part.carried.filter((carried) => !carried).length;
  assert.ok(full.count > 5000 && kept > 1400 && kept <= 1500, `${kept} of ${full.count}`);
  assert.match(said, /window.*around the evidence.*--from/);
  assert.deepEqual([part.about.notices, full.about.notices], [[said.trim()], []]);
  assert.equal(part.about.verdict.cause, "credit-leaked");
  assert.ok(part.about.gaps.length >= 2);
  for (const { rank, seq } of part.about.verdict.evidence) assert.notEqual(part.find(rank, seq), NONE);
  assertSameState(part, full);
});

test("with no evidence the window is the start and the end, or what follows --from", async () => {
  const ends = await read(view(tour, "--records", "600"));
  assert.deepEqual(
    [ends.fields(0), ends.fields(ends.count - 1)],
    [dumped[0], dumped[dumped.length - 1]].map(withoutBytes),
  );
  const later = await read(view(tour, "--records", "600", "--from", timeOf(0.4)));
  assert.deepEqual(later.fields(later.carried.indexOf(0)), withoutBytes(dump(tour, "--from", timeOf(0.4))[0]));
});

test("verbs programs are told too, from full and flight traces", async () => {
  const stories = ["healthy-ud", "rnr-finite", "rnr-srq", "bad-rkey", "never-signals", "receive-cq-overrun"];
  const traces = [
    ...stories.map((story) => watch(story, "full", "verbs-mistakes", story, "exit")),
    watch("wide", "full", "verbs_credits", "--bug", "wide-window"),
    watch("held", "flight", "verbs_credits", "--bug", "hold-buffer"),
  ];
  for (const path of traces) {
    const trace = await read(view(path));
    assert.deepEqual(
      upTo(trace.count).map((i) => trace.fields(i)),
      dump(path).map(withoutBytes),
    );
    assertWellTold(trace);
    assert.equal(/flight trace/.test(trace.about.notices.join()), path === "held.trace");
  }
});

test("each of ibv_rc_pingpong's messages is an arrow from its post to its completion", async () => {
  const port = String(await freePort());
  const program = ["ibv_rc_pingpong", "-n", "10", "-p", port];
  const pair = `${process.env.WEIRTEST_SOURCE}/tests/support/pair`;
  weir("exec", "--set", "trace=full", "-o", "pp.trace", "--", pair, port, ...program, "--", ...program, "127.0.0.1");
  const [trace, records] = [await read(view("pp.trace")), dump("pp.trace")];
  assert.deepEqual([trace.about.ranks, trace.arrows.count], [["ibv_rc_pingpong", "ibv_rc_pingpong"], 20]);
  for (const a of upTo(trace.arrows.count)) {
    const [tail, head] = [records[trace.arrows.sent[a]], records[trace.arrows.arrived[a]]];
    assert.deepEqual([tail.kind, head.kind, head.rank, head.index], ["post-send", "wc", tail.peer, tail.messages]);
  }
  assert.equal(new Set(trace.arrows.lane).size, 1);
  assertWellTold(trace);
});
