// Asks for the run's state twice a second, and shows it. The server holds the history, so a reload loses none.
import * as plots from "./plots.js";

const PERIOD = 500;
const byId = (id) => document.getElementById(id);
const count = (value) => value.toLocaleString("en-US");
let state = null;

function short(value) {
  if (value === null) return "–";
  return value && Math.abs(value) < 1e-3 ? value.toExponential(2) : value.toPrecision(4);
}

// Keeps one child per item, made from a template, and returns a function that runs over the pairs.
function fill(id, template, items, update) {
  const parent = byId(id);
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(byId(template).content.firstElementChild.cloneNode(true));
  const each = (action) => items.forEach((item, at) => action(parent.children[at], item, at === items.length - 1));
  if (update) each(update);
  return each;
}

function write(element, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const target = element.querySelector(selector);
    if (target.textContent !== text) target.textContent = target.title = text;
  }
}

function showPhase(text, level) {
  byId("phase").textContent = text;
  byId("phase").className = `pill ${level}`;
}

function showHeader() {
  const share = state.share === null ? "" : ` ${Math.round(100 * state.share)}%`;
  if (state.ended) showPhase("finished", "plain");
  else if (state.frozen) showPhase(`${state.learning ? "frozen" : "validating"}${share}`, "caution");
  else showPhase(`${state.learning ? "learning" : "recording"}${share}`, "good");
  write(document, { "#summary": state.summary, "#source": state.source });
  byId("freeze").textContent = state.frozen && state.learning ? "Unfreeze" : "Freeze";
  for (const id of ["freeze", "save", "reset"]) byId(id).disabled = state.ended || !state.learning;
  byId("mark").disabled = state.ended;
  const { level, summary, advice } = state.verdict;
  Object.assign(byId("verdict"), { className: level, hidden: false });
  write(byId("verdict"), { strong: `Verdict${state.ended ? "" : " so far"}: ${level}.`, b: summary, span: advice ?? "" });
  fill("answers", "answer", state.answers, (element, answer) => {
    element.className = answer.level;
    write(element, { h2: answer.question, strong: answer.headline, p: answer.reason });
  });
  const untold = state.warnings.filter(({ message }) => ![summary, ...state.answers.map(({ reason }) => reason)].some((told) => message.startsWith(told)));
  fill("warnings", "line", untold, (element, { kind, message }) => (element.textContent = `${kind}: ${message}`));
}

function showFooter() {
  const { samples, rejected, missing, restarts } = state.stream;
  const faults = Object.entries({ rejected, missing, restarts, "not learned": state.skipped });
  const counts = [
    ["samples", count(samples), ""],
    ["waiting", `${Math.round(1000 * state.behind)} ms`, state.behind > 1 ? "caution" : ""],
    ...faults.map(([name, value]) => [name, count(value), value ? "caution" : ""]),
  ];
  fill("health", "count", counts, (element, [name, value, level]) => {
    element.className = level;
    write(element, { dt: name, dd: value });
  });
  fill("events", "event", [...state.events].reverse(), (element, event) => {
    element.className = plots.levelOf(event);
    const time = state.clocked ? `${event.time.toFixed(1)} s` : count(event.time);
    write(element, { time, b: event.kind, span: event.message });
  });
}

function show() {
  if (!state) return;
  showHeader();
  showFooter();
  const parameters = state.learning ? state.parameters : [];
  const scored = state.answers.length > 1 && !parameters.length;
  byId("fits-panel").hidden = !state.fits.length;
  byId("parameters-panel").hidden = !parameters.length;
  byId("surfaces-panel").hidden = !state.surfaces.length;
  byId("error-panel").hidden = !scored;
  byId("parameters").style.setProperty("--across", Math.min(4, Math.ceil(Math.sqrt(parameters.length))));
  const dashes = parameters.some(({ truth }) => truth !== null) ? "; the dashed line is the truth" : "";
  const whileLearning = state.free_run
    ? "of frozen snapshots, on samples that they had not seen"
    : "each sample predicted, then learned; not a test score";
  write(document, {
    "#parameter-note": `with their 95% intervals${dashes}`,
    "#fit-note": state.learning ? "by the latest model; not a test score" : "by the frozen model",
    "#error-title": state.free_run ? "Free-run error" : "Error so far",
    "#error-note": state.frozen ? "of the frozen model" : whileLearning,
  });
  fill("equations", "line", state.equations, (element, text) => (element.textContent = text));

  // All that takes room comes before any plot, since a plot measures its box.
  const named = (element, { name }) => write(element, { ".name": name });
  const eachChannel = fill("channels", "lane", state.channels, named);
  const eachFit = fill("fits", "lane", state.fits, named);
  const eachSurface = fill("surfaces", "surface", state.surfaces);
  const eachParameter = fill("parameters", "parameter", parameters, (element, { name, now, verdict, level }) => {
    write(element, { ".name": name, ".value": short(now.value), ".unit": now.unit ?? "", ".pill": verdict });
    Object.assign(element.querySelector(".pill"), { className: `pill ${level}`, title: now.advice ?? "" });
  });
  const plotIn = (element) => element.querySelector(".plot");
  const span = byId("whole").checked ? "whole" : "recent";
  eachChannel((element, channel, last) => plots.drawChannel(plotIn(element), state, channel[span], last));
  eachFit((element, fit, last) => plots.drawFit(plotIn(element), state, fit, last));
  eachParameter((element, parameter) => plots.drawParameter(plotIn(element), state, parameter));
  eachSurface((element, surface) => plots.drawSurface(element, state, surface));
  if (scored) plots.drawError(byId("error"), state);
  plots.drawTimeline(byId("timeline"), state);
}

async function poll() {
  try {
    state = await (await fetch("state")).json();
  } catch {
    showPhase("rtid is not answering", "bad");
    for (const button of document.querySelectorAll("button")) button.disabled = true;
    return setTimeout(poll, 4 * PERIOD);
  }
  if (!state) showPhase("waiting for the source", "plain");
  const began = performance.now();
  show();
  // A slow machine draws less often, which leaves it time for the rig.
  const spent = performance.now() - began;
  if (!state?.ended) setTimeout(poll, Math.max(PERIOD - spent, Math.min(2 * spent, 4 * PERIOD)));
}

async function act(action, label = "") {
  const answer = await fetch(`actions/${action}?${new URLSearchParams({ label })}`, {
    method: "POST",
    headers: { "X-Rtid": "1" },
  });
  if (!answer.ok) showPhase(await answer.text(), "bad");
}

byId("freeze").onclick = () => act(state.frozen ? "unfreeze" : "freeze");
byId("save").onclick = () => act("save");
byId("reset").onclick = () => act("reset");
byId("mark").onclick = () => {
  act("mark", byId("label").value);
  byId("label").value = "";
};
byId("label").onkeydown = (event) => event.key === "Enter" && byId("mark").click();
byId("whole").onchange = onresize = onscrollend = show;
poll();
