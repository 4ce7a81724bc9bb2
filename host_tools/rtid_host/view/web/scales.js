// Ranges and ticks. Left to itself, Plotly gives a small plot a single tick, or labels that overlap.

const MANTISSAS = [1, 2, 5];
const known = (values) => values.filter(Number.isFinite);
const rising = (values) => known(values).sort((a, b) => a - b);
const times = (count, make) => Array.from({ length: Math.max(count, 0) }, (_, at) => make(at));
const withMinus = (text) => text.replaceAll("-", "−");

const decadeOf = (value) => Math.floor(Math.log10(Math.abs(value)) + 1e-9);

// With the digits that tell a value from one `step` away, in the notation that suits the `largest`.
function label(value, step, largest = value) {
  if (Math.abs(value) < step / 2) return "0";
  if (decadeOf(largest) >= -3 && decadeOf(largest) < 6) return withMinus(value.toFixed(Math.max(-decadeOf(step), 0)));
  return withMinus(value.toExponential(Math.max(decadeOf(value) - decadeOf(step), 0)).replace("e+", "e"));
}

// At least two round ticks, and at most `most` where that is more.
export function linear([low, high], most) {
  const least = 1e-6 * Math.max(Math.abs(low), Math.abs(high));
  if (!(high - low > least)) {
    const pad = 0.1 * Math.abs(high) || 1;
    [low, high] = Number.isFinite(low + high) ? [low - pad, high + pad] : [-1, 1];
  }
  const first = (step) => Math.ceil(low / step - 1e-9), count = (step) => Math.floor(high / step + 1e-9) - first(step) + 1;
  const decade = Math.floor(Math.log10((high - low) / Math.max(most, 2))) - 1;
  const steps = times(9, (at) => MANTISSAS[at % 3] * 10 ** (decade + Math.floor(at / 3))).filter((step) => count(step) >= 2);
  const fitting = steps.find((step) => count(step) <= Math.max(most, 2)), step = fitting ?? steps.at(-1);
  const all = times(count(step), (at) => (first(step) + at) * step);
  const tickvals = fitting ? all : [all[0], all.at(-1)];
  const largest = Math.max(...tickvals.map(Math.abs));
  return { range: [low, high], tickvals, ticktext: tickvals.map((value) => label(value, step, largest)) };
}

// The same for positive values. The range ends on ticks.
export function logarithmic(values, most) {
  const positive = rising(values).filter((value) => value > 0);
  const [low, high] = positive.length ? [positive[0] / 1.05, positive.at(-1) * 1.05] : [1.05, 95];
  const from = Math.floor(Math.log10(low)), decades = Math.ceil(Math.log10(high)) - from;
  const covering = (ticks) => ticks.slice(ticks.findLastIndex((tick) => tick <= low), ticks.findIndex((tick) => tick >= high) + 1);
  const within = (mantissas) => covering(times(decades + 1, (at) => mantissas.map((each) => each * 10 ** (from + at))).flat());
  const stride = Math.ceil(decades / Math.max(most - 1, 1));
  const sparse = times(Math.ceil(decades / stride) + 1, (at) => 10 ** (from + at * stride));
  const tickvals = [MANTISSAS, [1, 3]].map(within).find((ticks) => ticks.length >= 2 && ticks.length <= most) ?? sparse;
  const [bottom, top] = [tickvals[0], tickvals.at(-1)].map(Math.log10);
  return { type: "log", range: [bottom, top], tickvals, ticktext: tickvals.map((value) => label(value, value)) };
}

export function extent(values, pad = 0) {
  const sorted = rising(values), span = sorted.at(-1) - sorted[0];
  return [sorted[0] - pad * span, sorted.at(-1) + pad * span];
}

// A wild sample runs off the plot, so that it does not flatten the rest.
export function extentWithoutSpikes(values) {
  const sorted = rising(values), spare = Math.floor(sorted.length / 50);
  const low = sorted[spare], high = sorted.at(-1 - spare), span = high - low;
  return span > 0 && sorted.at(-1) - sorted[0] > 5 * span ? [low - span / 2, high + span / 2] : extent(sorted, 0.05);
}

// The first estimates are wild, so the later two thirds set the scale.
export function settledExtent({ track, truth }, moments) {
  const from = moments[0] + (moments.at(-1) - moments[0]) / 3;
  const later = rising(track.flatMap((values) => values.filter((_, at) => moments[at] >= from)));
  const spare = Math.floor(later.length / 25);
  return extent([later[spare], later.at(-1 - spare), truth, ...track.map((values) => values.at(-1))], 0.4);
}
