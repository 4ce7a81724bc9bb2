// The panels. To add one: a section NAME-panel around an element NAME in index.html, and its row in PANELS.
import { byId, fill, setText, write } from "./dom.js";
import * as plots from "./plots.js";
import { showResponses } from "./bode.js";
import { erase } from "./chart.js";
import { ofChosenJoint, showJoints } from "./joints.js";

const MOST_ACROSS = 3;

function short(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  return size && size < 1e-3 ? value.toExponential(2) : value.toPrecision(4);
}

const plotIn = (element) => element.querySelector(".plot");
const estimated = (state) => (state.learning ? state.parameters : []);
const lines = (id) => (texts) => void fill(id, "line", texts, setText);

// A figure with a caption for each item. `draw` also learns whether it has the last one.
function figures(id, items, caption, draw) {
  const elements = fill(id, "lane", items, (element, item) => {
    const [name, unit] = caption(item);
    write(element, { ".name": name, ".unit": unit });
  });
  return () => items.forEach((item, at) => draw(plotIn(elements[at]), item, at === items.length - 1));
}

const nameAndUnit = ({ name, unit }) => [name, unit];

function showChannels(channels, state) {
  const span = byId("whole").checked ? "whole" : "recent";
  return figures("channels", channels, nameAndUnit, (plot, channel, last) => plots.drawChannel(plot, state, channel[span], last));
}

function showFits(fits, state) {
  setText(byId("fit-note"), state.learning && !state.frozen ? "not a test score" : "by the frozen model");
  return figures("fits", fits, nameAndUnit, (plot, fit, last) => plots.drawFit(plot, state, fit, last));
}

function showParameters(parameters, state, level) {
  byId("parameters").style.setProperty("--across", Math.min(MOST_ACROSS, Math.ceil(Math.sqrt(parameters.length))));
  const dashes = parameters.some(({ truth }) => truth !== null) ? "; the dashed line is the truth" : "";
  setText(byId("parameter-note"), `with their 95% intervals${dashes}${state.joint_key && `; joints ${state.joint_key}`}`);
  const elements = fill("parameters", "parameter", parameters, (element, { name, now, verdict, level: given }) => {
    const beside = [now.plain !== null && !now.fixed && `plain fit ${short(now.plain)}`, now.nominal !== null && `URDF\u00a0${now.nominal ? short(now.nominal) : 0}`];
    const plainFit = beside.filter(Boolean).join(", ");
    write(element, { ".name": name, ".value": short(now.value), ".unit": now.unit ?? "no unit stated", ".plain-fit": plainFit, ".pill": verdict });
    Object.assign(element.querySelector(".pill"), { className: `pill ${level(given)}`, title: now.advice ?? "" });
  });
  return () => parameters.forEach((parameter, at) => plots.drawParameter(plotIn(elements[at]), state, parameter));
}

function showModes(modes, state) {
  setText(byId("modes-title"), state.learning ? "Modes" : "Stored modes");
  lines("modes")(modes);
}

function showScores(scores, state) {
  const note = state.predicts
    ? "of the frozen model: RMS error over the standard deviation"
    : "how far this run's response is from the stored one, less most of the noise";
  setText(byId("score-note"), note);
  fill("scores", "score", scores, (element, { name, relative, details }) => write(element, { ".name": name, b: relative, ".quiet": details }));
}

function showError(_, state) {
  write(document, {
    "#error-title": state.frozen ? "Error so far" : state.free_run ? "Free-run error" : "Running error",
    "#error-note": state.frozen ? "" : (state.learning_error ?? ""),
  });
  lines("equations")(state.equations);
  return () => plots.drawError(byId("error"), state);
}

function showEffects(effects) {
  fill("effects", "remark", effects, (element, { name, share, message }) =>
    write(element, { b: `${name}, ${(100 * share).toFixed(1)}% of the input.`, span: message }));
}

function showHealth(counts, _, level) {
  fill("health", "count", counts, (element, count) => {
    element.className = level(count.level);
    write(element, { dt: count.name, dd: count.text });
  });
}

// The caption names the last of a plot's quantities, over the others.
const overOthers = (id, draw) => (items, state) =>
  figures(id, items, ({ names, units }) => [names.at(-1), units.at(-1)], (plot, item) => draw(plot, state, item));

// By name: the items of a state, without which the panel is hidden; and a function that writes their text.
// That may return another, which draws their plots.
const PANELS = {
  joints: [(state) => state.joints, showJoints],
  scores: [(state) => state.scores, showScores],
  responses: [(state) => state.responses, showResponses],
  parameters: [estimated, showParameters],
  surfaces: [(state) => state.surfaces, overOthers("surfaces", plots.drawSurface)],
  error: [(state) => (state.predicts && state.answers.length > 1 && !estimated(state).length ? [state.error] : []), showError],
  channels: [(state) => state.channels, showChannels],
  fits: [(state) => state.fits, showFits],
  modes: [(state) => state.modes, showModes],
  effects: [(state) => state.effects, showEffects],
  friction: [(state) => state.friction, overOthers("friction", plots.drawFriction)],
  health: [(state) => state.counts, showHealth],
  timeline: [(state) => [state.update_time], (_, state) => () => plots.drawTimeline(byId("timeline"), state)],
};

export function showPanels(whole, level) {
  const state = ofChosenJoint(whole);
  // All that takes room comes before any plot, since a plot measures its box.
  const drawings = Object.entries(PANELS).map(([name, [itemsOf, show]]) => {
    const items = state ? itemsOf(state) : [];
    byId(`${name}-panel`).hidden = !items.length;
    const draw = state && show(items, state, level);
    return items.length ? draw : null;
  });
  for (const draw of drawings) draw?.();
}

// Leaves nothing of a run for the next one.
export function clearPanels() {
  document.querySelectorAll(".plot").forEach(erase);
  for (const name of Object.keys(PANELS)) byId(name).replaceChildren();
  byId("equations").replaceChildren();
}
