// Each kind of plot. The unit of a vertical axis without a title is in the caption above it.
import { colour, draw, plain, title } from "./chart.js";
import { extent, extentWithoutSpikes, linear, logarithmic, settledExtent } from "./scales.js";

const OF_ONE_ROW = ["rejected", "bad-time", "spike", "out-of-range"];
const MOST_RULES = 20;
const SHORT_LABEL = 5; // letters; longer ones get fewer ticks

const line = (points, name, width = 1.3) => ({ ...points, mode: "lines", line: { color: colour(name), width }, hoverinfo: "x+y" });
const slowly = (state) => ({ slow: !state.ended });

function band(x, lows, highs) {
  const edge = (y) => ({ x, y, mode: "lines", line: { width: 0 }, hoverinfo: "skip" });
  return [edge(lows), { ...edge(highs), fill: "tonexty", fillcolor: colour("band") }];
}

// Without a clock it counts samples, and only the first label has the room to say so.
function timeAxis(state, times, most, from = times[0]) {
  const range = times.at(-1) > from ? [from, times.at(-1)] : [0, 1];
  const letters = state.clocked ? `${range[1].toFixed()} s`.length : `sample ${range[1].toFixed()}`.length;
  const axis = linear(range, most * Math.min(SHORT_LABEL / letters, 1));
  return { ...axis, ticktext: axis.ticktext.map((text, at) => (state.clocked ? `${text} s` : at ? text : `sample ${text}`)) };
}

function rules(events) {
  return events.filter(({ kind }) => !OF_ONE_ROW.includes(kind)).slice(-MOST_RULES).map((event) => ({
    type: "line", x0: event.time, x1: event.time, yref: "paper", y0: 0, y1: 1, layer: "below",
    line: { color: colour(event.level), width: 1, dash: "dot" },
  }));
}

// Lanes share the time axis of the last one.
function lane(element, state, last, lines) {
  const [[measured]] = lines;
  draw(element, {}, ({ most }) => ({
    traces: lines.map((each) => line(...each)),
    xaxis: { ...timeAxis(state, measured.x, most.x), showticklabels: last },
    yaxis: linear(extentWithoutSpikes(measured.y), most.y),
    shapes: rules(state.events),
  }));
}

export const drawChannel = (element, state, points, last) => lane(element, state, last, [[points, "signal"]]);

export const drawFit = (element, state, fit, last) =>
  lane(element, state, last, [[fit.measured, "measured", 3], [fit.predicted, "predicted"]]);

export function drawParameter(element, state, parameter) {
  draw(element, slowly(state), ({ most }) => {
    const x = state.track_times, [values, lows, highs] = parameter.track, { truth } = parameter;
    const yaxis = linear(settledExtent(parameter, x), most.y), [low, high] = yaxis.range, reach = high - low;
    const y = values.map((value) => (value !== null && value >= low && value <= high ? value : null));
    // An interval that is unknown is shown as filling the plot.
    const edge = (bounds, unknown) => bounds.map((bound) => Math.min(Math.max(bound ?? unknown, low - reach), high + reach));
    const dashed = { type: "line", xref: "paper", x0: 0, x1: 1, y0: truth, y1: truth, line: { color: colour("ink"), width: 1, dash: "4px,3px" } };
    return {
      traces: [...band(x, edge(lows, -Infinity), edge(highs, Infinity)), line({ x, y }, "signal", 1.6)],
      xaxis: timeAxis(state, x, most.x, 0),
      yaxis,
      shapes: [...rules(state.events), ...(truth === null ? [] : [dashed])],
    };
  });
}

export function drawError(element, state) {
  draw(element, {}, ({ most }) => {
    const y = state.error.map((share) => (share === null ? null : 100 * share)), axis = logarithmic(y, most.y);
    return {
      traces: [line({ x: state.times, y }, "signal", 1.6)],
      xaxis: timeAxis(state, state.times, most.x, 0),
      yaxis: { ...axis, ticktext: axis.ticktext.map((text) => `${text}%`) },
      shapes: rules(state.events),
    };
  });
}

// Friction jumps at rest, so each direction has its own line.
export function drawFriction(element, state, { names, units, x, y, half_widths: halves }) {
  draw(element, slowly(state), ({ width, most }) => {
    const [lows, highs] = [-1, 1].map((sign) => y.map((value, at) => value + sign * halves[at]));
    const traces = [-1, 1].flatMap((direction) => {
      const part = (values) => values.filter((_, at) => Math.sign(x[at]) === direction);
      return [...band(part(x), part(lows), part(highs)), line({ x: part(x), y: part(y) }, "signal", 1.6)];
    });
    return {
      traces,
      xaxis: { ...linear(extent(x), most.x), title: title(names[0], units[0], width - 60) },
      yaxis: linear(extent([...lows, ...highs], 0.05), most.y),
    };
  });
}

export function drawSurface(element, state, { names, units, x, y, z, visited, outline }) {
  const path = (corners) => `M${corners.map((corner) => corner.join(",")).join("L")}Z`;
  draw(element, slowly(state), ({ width, height, most }) => {
    const frame = [[x[0], y[0]], [x.at(-1), y[0]], [x.at(-1), y.at(-1)], [x[0], y.at(-1)]];
    const { tickvals, ticktext } = linear(extent(z.flat()), most.y);
    const force = {
      type: "contour", x, y, z, ncontours: 22, hoverinfo: "x+y+z", line: { width: 0.4, color: colour("quiet") },
      colorscale: [[0, colour("signal")], [0.5, colour("page")], [1, colour("predicted")]],
      colorbar: { title: { ...title(names[2], units[2], height - 60), side: "right" }, thickness: 10, outlinewidth: 0, tickvals, ticktext },
    };
    const dots = { x: visited[0], y: visited[1], mode: "markers", marker: { size: 2.5, color: colour("ink") }, hoverinfo: "skip" };
    return {
      traces: [force, dots],
      xaxis: { ...linear(extent(x), most.x - 1), title: title(names[0], units[0], width - 130) },
      yaxis: { ...linear(extent(y), most.y), title: title(names[1], units[1], height - 45) },
      shapes: [
        { type: "path", path: path(frame) + path(outline), fillrule: "evenodd", fillcolor: colour("veil"), line: { width: 0 } },
        { type: "path", path: path(outline), line: { width: 1, color: colour("ink") } },
      ],
    };
  });
}

export function drawTimeline(element, state) {
  draw(element, slowly(state), ({ most }) => {
    const y = state.update_time.map((seconds) => 1e6 * seconds), { events } = state;
    const top = 1.5 * ([...y].sort((a, b) => a - b)[Math.floor(0.97 * y.length)] || 1);
    const markers = {
      x: events.map((event) => event.time), y: events.map(() => 0.9 * top), mode: "markers",
      marker: { symbol: "triangle-down", size: 9, color: events.map((event) => colour(event.level)) },
      text: events.map((event) => plain(`${event.kind}: ${event.message}`)), hoverinfo: "text",
    };
    // Events of one kind are listed only up to a limit, and these ticks go on.
    const lossy = state.times.filter((_, at) => state.lost[at] > (state.lost[at - 1] ?? 0));
    const losses = {
      x: lossy, y: lossy.map(() => 0.06 * top), mode: "markers", text: "samples missing", hoverinfo: "text",
      marker: { symbol: "line-ns-open", size: 6, color: colour("ink") },
    };
    return {
      traces: [line({ x: state.times, y }, "signal"), markers, losses],
      xaxis: timeAxis(state, state.times, most.x, 0),
      yaxis: linear([0, top], most.y),
      shapes: rules(events),
    };
  });
}
