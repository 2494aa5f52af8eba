import { startControls } from "./controls.js";
import { loadData } from "./data.js";
import { startMachines } from "./machines.js";
import { startNarration } from "./narration.js";
import { startPanels } from "./panels.js";
import { startRanks } from "./ranks.js";
import { startTimeline } from "./timeline.js";
import { Trace } from "./trace.js";
import { byId } from "./util.js";
import { startVerdict } from "./verdict.js";
import { Viewer } from "./viewer.js";

try {
  const { about, tables } = await loadData(byId("about").textContent, byId("tables").textContent);
  byId("tables").remove();
  const trace = new Trace(about, tables);
  const evidence = about.verdict.evidence.map(({ rank, seq }) => trace.find(rank, seq));
  const viewer = new Viewer(trace);
  document.body.dataset.state = "ready";
  startVerdict(viewer, evidence);
  startControls(viewer, evidence);
  startNarration(viewer);
  startPanels(viewer);
  startMachines(viewer);
  startRanks(viewer);
  startTimeline(viewer, evidence);
} catch (error) {
  byId("verdict").textContent = "This page cannot be read";
  byId("summary").textContent = `It may be cut short, or the browser too old. ${error}`;
  document.body.dataset.state = "broken";
}
