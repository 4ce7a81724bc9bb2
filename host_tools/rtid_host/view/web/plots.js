// The page's plots. Plotly reads tags in its labels, so text from a rig or a user goes through plain().

const BLUE = "#1f63c6", GREY = "#9aa4b2", ORANGE = "#d9590f", INK = "#1b2430";
const LEVEL_COLOURS = { plain: "#647081", caution: "#c98a12", bad: "#bd2c2c" };
const ACTIONS = ["mark", "freeze", "unfreeze", "reset", "save", "settled", "rescale", "reconnected"];
const FAULTS = ["change", "mismatch", "stuck", "disconnected", "unrecorded"];
const OF_ONE_ROW = ["rejected", "bad-time", "spike", "out-of-range"];
const MOST_RULES = 20;
const SLOW_PERIOD = 1500; // ms between drawings of what changes slowly

export const levelOf = (event) =>
  ACTIONS.includes(event.kind) ? "plain" : FAULTS.includes(event.kind) ? "bad" : "caution";

const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const line = (points, color, width = 1.3) => ({ ...points, mode: "lines", line: { color, width }, hoverinfo: "x+y" });

function draw(element, traces, { xaxis, yaxis, margin, period = 0, ...rest }) {
  const box = element.getBoundingClientRect();
  const resized = element.layout?.width !== Math.max(box.width, 60) || element.layout.height !== Math.max(box.height, 30);
  const unseen = box.top > innerHeight || box.bottom < 0;
  if (element.data && (unseen || (!resized && performance.now() < element.due))) return;
  element.due = performance.now() + period * (0.5 + Math.random()); // so that slow plots take turns
  const axis = { gridcolor: "#edf0f3", zeroline: false, fixedrange: true, exponentformat: "e", automargin: false };
  const layout = {
    width: Math.max(box.width, 60),
    height: Math.max(box.height, 30),
    margin: { l: 44, r: 6, t: 3, b: 18, ...margin },
    font: { size: 10, color: "#647081", family: "system-ui, sans-serif" },
    showlegend: false,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, nticks: 4, ...yaxis },
    ...rest,
  };
  Plotly.react(element, traces, layout, { displayModeBar: false });
}

function timeAxis(state, times, from = times[0]) {
  const range = times.length > 1 ? [from, times.at(-1)] : [0, 1];
  return { range, ticksuffix: state.clocked ? " s" : "", exponentformat: "none" };
}

function rules(events) {
  return events.filter(({ kind }) => !OF_ONE_ROW.includes(kind)).slice(-MOST_RULES).map((event) => ({
    type: "line", x0: event.time, x1: event.time, yref: "paper", y0: 0, y1: 1, layer: "below",
    line: { color: LEVEL_COLOURS[levelOf(event)], width: 1, dash: "dot" },
  }));
}

// A wild sample runs off the plot, so that it does not flatten the rest.
function rangeWithoutSpikes(values) {
  const known = values.filter((value) => value !== null).sort((a, b) => a - b), spare = Math.floor(known.length / 50);
  const low = known[spare], high = known.at(-1 - spare), span = high - low;
  return span > 0 && known.at(-1) - known[0] > 5 * span ? { range: [low - span / 2, high + span / 2] } : {};
}

function lane(element, state, traces, last) {
  draw(element, traces, {
    xaxis: { ...timeAxis(state, traces[0].x), showticklabels: last },
    yaxis: rangeWithoutSpikes(traces[0].y),
    margin: { b: last ? 18 : 3 },
    shapes: rules(state.events),
  });
}

export const drawChannel = (element, state, points, last) => lane(element, state, [line(points, BLUE)], last);

export const drawFit = (element, state, fit, last) =>
  lane(element, state, [line(fit.measured, GREY, 3), line(fit.predicted, ORANGE)], last);

// The first estimates are wild, so the later two thirds set the scale.
function settledRange({ track, truth }) {
  const later = track.flatMap((values) => values.slice(Math.floor(values.length / 3)));
  const known = [...later, truth].filter((value) => value !== null).sort((a, b) => a - b);
  if (!known.length) return [-1, 1];
  const spare = Math.floor(known.length / 25), now = [...track.map((values) => values.at(-1)), truth];
  const shown = [known[spare], known.at(-1 - spare), ...now.filter((value) => value != null)];
  const low = Math.min(...shown), high = Math.max(...shown);
  const pad = 0.4 * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - pad, high + pad];
}

export function drawParameter(element, state, parameter) {
  const x = state.times, [values, lows, highs] = parameter.track, range = settledRange(parameter);
  const reach = range[1] - range[0];
  const y = values.map((value) => (value !== null && value >= range[0] && value <= range[1] ? value : null));
  // An interval that is unknown is shown as filling the plot.
  const edge = (bounds, unknown) => ({
    x, y: bounds.map((bound) => Math.min(Math.max(bound ?? unknown, range[0] - reach), range[1] + reach)),
    mode: "lines", line: { width: 0 }, hoverinfo: "skip",
  });
  const band = { ...edge(highs, Infinity), fill: "tonexty", fillcolor: "rgba(31, 99, 198, 0.16)" };
  const shapes = rules(state.events.filter((event) => levelOf(event) !== "caution"));
  if (parameter.truth !== null) {
    const [y0, y1] = [parameter.truth, parameter.truth];
    shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0, y1, line: { color: INK, width: 1, dash: "4px,3px" } });
  }
  draw(element, [edge(lows, -Infinity), band, line({ x, y }, BLUE, 1.6)], {
    xaxis: { ...timeAxis(state, x), nticks: 4, tickangle: 0 }, yaxis: { range }, margin: { l: 46 }, shapes,
    period: state.ended ? 0 : SLOW_PERIOD,
  });
}

export function drawError(element, state) {
  const y = state.error.map((share) => (share === null ? null : 100 * share));
  draw(element, [line({ x: state.times, y }, BLUE, 1.6)], {
    xaxis: timeAxis(state, state.times), yaxis: { type: "log", ticksuffix: "%", minorloglabels: "complete" }, shapes: rules(state.events),
  });
}

export function drawSurface(element, state, { names, x, y, z, visited, outline }) {
  const path = (corners) => `M${corners.map((corner) => corner.join(",")).join("L")}Z`;
  const frame = [[x[0], y[0]], [x.at(-1), y[0]], [x.at(-1), y.at(-1)], [x[0], y.at(-1)]];
  const title = (text) => ({ text: plain(text), font: { size: 12, color: INK }, standoff: 4 });
  const force = {
    type: "contour", x, y, z, ncontours: 22, colorscale: [[0, "#1f63c6"], [0.5, "#f7f7f5"], [1, "#d9590f"]],
    line: { width: 0.4, color: "#647081" }, hoverinfo: "x+y+z",
    colorbar: { title: { text: plain(names[2]), side: "right" }, thickness: 10, outlinewidth: 0, exponentformat: "e" },
  };
  const dots = { x: visited[0], y: visited[1], mode: "markers", marker: { size: 2.5, color: INK }, hoverinfo: "skip" };
  draw(element, [force, dots], {
    xaxis: { title: title(names[0]), range: [x[0], x.at(-1)] },
    yaxis: { title: title(names[1]), range: [y[0], y.at(-1)], nticks: 7 },
    margin: { l: 56, b: 36, t: 6 },
    period: state.ended ? 0 : SLOW_PERIOD,
    shapes: [
      { type: "path", path: path(frame) + path(outline), fillrule: "evenodd", fillcolor: "rgba(255, 255, 255, 0.65)", line: { width: 0 } },
      { type: "path", path: path(outline), line: { width: 1, color: INK } },
    ],
  });
}

export function drawTimeline(element, state) {
  const y = state.update_time.map((seconds) => 1e6 * seconds), events = state.events;
  const top = 1.5 * ([...y].sort((a, b) => a - b)[Math.floor(0.97 * y.length)] || 1);
  const markers = {
    x: events.map((event) => event.time), y: events.map(() => 0.9 * top), mode: "markers",
    marker: { symbol: "triangle-down", size: 9, color: events.map((event) => LEVEL_COLOURS[levelOf(event)]) },
    text: events.map((event) => plain(`${event.kind}: ${event.message}`)), hoverinfo: "text",
  };
  // Events of one kind are listed only up to a limit, and these ticks go on.
  const lossy = state.times.filter((_, at) => state.lost[at] > (state.lost[at - 1] ?? 0));
  const losses = {
    x: lossy, y: lossy.map(() => 0.06 * top), mode: "markers", text: "samples missing", hoverinfo: "text",
    marker: { symbol: "line-ns-open", size: 6, color: LEVEL_COLOURS.caution },
  };
  draw(element, [line({ x: state.times, y }, BLUE), markers, losses], {
    xaxis: timeAxis(state, state.times, 0), yaxis: { range: [0, top] }, shapes: rules(events),
  });
}
