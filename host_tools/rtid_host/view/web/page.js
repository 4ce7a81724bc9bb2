// Asks for the run's state twice a second, and shows it. The server holds the history, so a reload loses none.
import * as actions from "./actions.js";
import { byId } from "./dom.js";
import { showJudgement } from "./judgement.js";
import { clearPanels, showPanels } from "./panels.js";

// In milliseconds.
const PERIOD = 500;
const IDLE_PERIOD = 1000; // while no run is going on
const LONGEST_PAUSE = 2000;
const STALE_AFTER = 3000;
const GIVE_UP_AFTER = 20000;
const REDRAW_DELAY = 100;

let run = null; // its identity
let text = null; // of the last answer
let state = null; // null until the source opens
let failure = null;
let heardAt = null;
let answering = true;

// What is wrong with rtid itself, if anything. A final result stays true after rtid exits.
function outage() {
  if (failure) return { phase: "failed", headline: "rtid ended with an error.", detail: failure };
  if (state?.ended) return null;
  if (!answering) {
    const since = heardAt ? `What follows is from ${heardAt.toLocaleTimeString()}. ` : "";
    const detail = `${since}It may be suspended, killed or out of reach. The page keeps asking.`;
    return { phase: "stale: rtid is not answering", headline: "rtid is not answering.", detail };
  }
  if (!state?.stuck) return null;
  return { phase: "stale: rtid is stuck", headline: "The run is stuck.", detail: "rtid answers, but what follows is out of date." };
}

function show() {
  const fault = outage(), outdated = Boolean(fault) && !state?.ended;
  document.body.classList.toggle("outdated", outdated);
  // Levels come from the server. None holds once the state is out of date, and nothing is good beside an error.
  const level = (given) => (outdated || (fault && given === "good") ? "stale" : given);
  showJudgement(state, fault, outdated, level);
  actions.follow(run, state, !fault);
  showPanels(state, level);
}

function markSilent() {
  if (!answering) return;
  answering = false;
  show();
}

// Returns whether anything has changed.
async function ask() {
  const response = await fetch("state", { signal: AbortSignal.timeout(GIVE_UP_AFTER) });
  const identity = response.headers.get("X-Rtid-Run"), answer = await response.text();
  if (!response.ok || !identity) throw new Error("no run is at this address");
  const found = JSON.parse(answer), changed = !answering || identity !== run || answer !== text;
  if (identity !== run) clearPanels();
  [run, text, heardAt, answering] = [identity, answer, new Date(), true];
  [state, failure] = [found?.verdict ? found : null, found?.failure];
  return changed;
}

async function poll() {
  // A suspended process takes the request and never answers.
  const overdue = setTimeout(markSilent, STALE_AFTER);
  const changed = await ask().catch(markSilent).finally(() => clearTimeout(overdue));
  const began = performance.now();
  try {
    if (changed) show();
  } finally {
    // A slow machine draws less often, which leaves it time for the rig.
    const spent = performance.now() - began, period = answering && !state?.ended ? PERIOD : IDLE_PERIOD;
    setTimeout(poll, Math.max(period - spent, Math.min(2 * spent, LONGEST_PAUSE)));
  }
}

let redrawing;
function redrawSoon() {
  clearTimeout(redrawing);
  redrawing = setTimeout(show, REDRAW_DELAY);
}

for (const id of ["whole", "responses", "joints"]) byId(id).addEventListener("change", show);
for (const kind of ["resize", "scroll"]) addEventListener(kind, redrawSoon);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
poll();
