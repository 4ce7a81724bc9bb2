// What all plots share: the theme, the margins, and when to draw. Lengths are in pixels.

const FONT_SIZE = 10, TITLE_SIZE = 11;
const LETTER = 0.64; // the widest usual one, in font sizes
const TICK_SPACING = { x: 64, y: 20 };
const SLOW_PERIOD = 1500; // ms between drawings of what changes slowly
const drawn = new WeakMap(); // by element: { look, due }

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags in its labels, so text from a rig or a user goes through this.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// A long name loses its middle, since names tend to differ at their ends.
export function title(name, unit, room) {
  const letters = [...name], kept = Math.max(Math.floor(room / (LETTER * TITLE_SIZE)) - unit.length - 3, 8);
  const shown = letters.length <= kept ? name : [...letters.slice(0, kept / 3), "…", ...letters.slice(-2 * kept / 3)].join("");
  return { text: plain(`${shown} (${unit})`), font: { size: TITLE_SIZE, color: colour("ink") }, standoff: 3 };
}

export const labelWidth = ({ ticktext }) => LETTER * FONT_SIZE * Math.max(...ticktext.map((text) => text.length));

// `describe` gets the plot's size and the most ticks that fit, and returns its traces and its layout.
// A plot out of sight waits, and so does a `slow` one, unless its subject, size or theme has changed.
export function draw(element, { slow = false }, describe) {
  const box = element.getBoundingClientRect(), width = Math.max(box.width, 60), height = Math.max(box.height, 30);
  const name = element.parentElement.querySelector(".name")?.textContent;
  const look = `${width} ${height} ${colour("ink")} ${name}`, last = drawn.get(element);
  const unseen = box.top > innerHeight || box.bottom < 0;
  if (last?.look === look && (unseen || (slow && performance.now() < last.due))) return;
  drawn.set(element, { look, due: performance.now() + SLOW_PERIOD * (0.5 + Math.random()) }); // they take turns
  const most = { x: Math.floor((width - 50) / TICK_SPACING.x) + 1, y: Math.min(Math.floor((height - 24) / TICK_SPACING.y) + 1, 7) };
  const { traces, xaxis, yaxis, margin, ...rest } = describe({ width, height, most });
  const axis = { gridcolor: colour("grid"), zeroline: false, fixedrange: true, automargin: false, tickangle: 0, hoverformat: ".5~g" };
  const titled = (each) => (each.title ? TITLE_SIZE + 7 : 0);
  const layout = {
    width,
    height,
    margin: {
      l: Math.max(labelWidth(yaxis), 39) + 4 + titled(yaxis),
      r: labelWidth(xaxis) / 2 + 1,
      t: 6,
      b: xaxis.showticklabels === false ? 6 : 20 + titled(xaxis),
      ...margin,
    },
    font: { size: FONT_SIZE, color: colour("quiet"), family: "system-ui, sans-serif" },
    paper_bgcolor: colour("panel"),
    plot_bgcolor: colour("panel"),
    showlegend: false,
    xaxis: { ...axis, ticks: "outside", ticklen: 4, tickcolor: colour("grid"), ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...rest,
  };
  Plotly.react(element, traces, layout, { displayModeBar: false });
}

export function erase(element) {
  Plotly.purge(element);
  drawn.delete(element);
}
