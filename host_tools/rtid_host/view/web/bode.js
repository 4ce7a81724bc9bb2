// Bode plots. The server gives the curves, the scales and the marks; the first two pairs show until others are chosen.
import { colour, draw, title } from "./chart.js";
import { byId, fill, write } from "./dom.js";

const MOST_SHOWN = 2;

const axis = ({ limits, ticks }) => ({ range: limits, tickvals: ticks, ticktext: ticks.map((tick) => String(tick).replace("-", "−")) });
const dots = (x, y, name, opacity) => ({ x, y, mode: "markers", marker: { size: 3, color: colour(name), opacity }, hoverinfo: "x+y" });

// One outline for each stretch of a line, which a null ends.
function outlines(x, low, high) {
  const outline = { x: [], y: [] };
  for (let from = 0, to; from < x.length; from = to + 1) {
    to = [...x, null].indexOf(null, from);
    outline.x.push(...x.slice(from, to), ...x.slice(from, to).reverse(), null);
    outline.y.push(...low.slice(from, to), ...high.slice(from, to).reverse(), null);
  }
  return outline;
}

function supported({ line, lone }, quantity, name, width) {
  const traces = [
    { x: line.x, y: line.y[quantity], mode: "lines", line: { color: colour(name), width }, hoverinfo: "x+y" },
    dots(lone.x, lone.y[quantity], name, 1),
  ];
  if (quantity >= line.low.length) return traces;
  const faint = { mode: "lines", opacity: 0.25, hoverinfo: "skip" };
  const bars = { x: lone.x.flatMap((x) => [x, x, null]), y: lone.x.flatMap((_, at) => [lone.low[quantity][at], lone.high[quantity][at], null]) };
  return [
    { ...outlines(line.x, line.low[quantity], line.high[quantity]), ...faint, fill: "toself", fillcolor: colour(name), line: { width: 0 } },
    { ...bars, ...faint, line: { color: colour(name), width: 2 } },
    ...traces,
  ];
}

const rule = ({ frequency, above }) => ({
  type: "line", x0: frequency, x1: frequency, yref: "paper", y0: 0, y1: 1, layer: "below",
  line: { color: colour("quiet"), width: 1, dash: above ? "4px,3px" : "1px,2px" },
});

const label = ({ frequency, label: text, above, offset, side }) => ({
  text, x: Math.log10(frequency), xanchor: side, yref: "paper", y: above ? 1 - offset : offset, yanchor: above ? "top" : "bottom",
  showarrow: false, borderpad: 0, xshift: side === "left" ? 2 : -2, bgcolor: colour("panel"), font: { color: colour("ink") },
});

function drawQuantity(element, { measured, stored, marks, frequency, scales }, quantity) {
  const last = quantity === scales.length - 1;
  draw(element, {}, ({ width }) => ({
    traces: [
      ...(measured ? [dots(measured.faded.x, measured.faded.y[quantity], "measured", 0.6), ...supported(measured, quantity, "signal", 1.8)] : []),
      ...(stored ? supported(stored, quantity, "predicted", 1.1) : []),
    ],
    xaxis: {
      ...axis(frequency), type: "log", range: frequency.limits.map(Math.log10), showticklabels: last,
      ...(last && { title: title("frequency", "Hz", width) }),
    },
    yaxis: axis(scales[quantity]),
    shapes: marks.map(rule),
    annotations: quantity ? [] : marks.map(label),
  }));
}

function offer(select, names, usual) {
  select.hidden = names.length <= MOST_SHOWN;
  if (JSON.stringify([...select.options].map(({ value }) => value)) === JSON.stringify(names)) return;
  const chosen = names.includes(select.value) ? select.value : names[usual];
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

export function showResponses(pairs) {
  byId("response-key").hidden = !pairs.some(({ stored }) => stored);
  const drawings = [];
  fill("responses", "bode", [...pairs.keys()].slice(0, MOST_SHOWN), (element, at) => {
    const select = element.querySelector("select");
    offer(select, pairs.map(({ name }) => name), at);
    const pair = pairs[select.selectedIndex];
    write(element, { ".band": pair.band, ".unit": pair.unit });
    element.querySelectorAll(".plot").forEach((plot, quantity) => drawings.push(() => drawQuantity(plot, pair, quantity)));
  });
  return () => drawings.forEach((drawing) => drawing());
}
