// The buttons and their feedback. The server only queues an action, so it is done once its event shows.
import { byId, setText, write } from "./dom.js";

const PATIENCE = 10000; // ms from a request to its event
const NAMES = { mark: "Mark", freeze: "Freeze", unfreeze: "Unfreeze", save: "Save", reset: "Reset" };
// By the kind of event: the action that it answers, and its headline.
const OUTCOMES = {
  mark: ["mark", "Marked."],
  freeze: ["freeze", "Frozen."],
  unfreeze: ["unfreeze", "Unfrozen."],
  save: ["save", "Saved."],
  unsaved: ["save", "Save failed."],
  reset: ["reset", "Reset."],
};

const noteBox = byId("label"), dialog = byId("confirm");
let run = null, state = null, running = false;
let requests = []; // that no event has answered: { action, note, refusal }
let seen = new Map(); // how often each outcome has shown
let outcome = null; // the latest event that answers an action
let dropped = null; // the button that had the focus when it went off

function showFeedback() {
  const request = requests.findLast(({ refusal }) => refusal) ?? requests.at(-1), element = byId("feedback");
  let [level, strong, span] = [null, "", ""];
  if (request?.refusal) [level, strong, span] = ["bad", ...request.refusal];
  else if (request) [level, strong, span] = ["plain", `${NAMES[request.action]}:`, "waiting for rtid…"];
  else if (outcome) [level, strong, span] = [outcome.level, OUTCOMES[outcome.kind][1], outcome.message];
  if (level) element.className = level;
  else element.removeAttribute("class");
  write(element, { strong, span });
}

function refuse(request, what, why) {
  if (request.refusal) return;
  const { action, note } = request;
  request.refusal = [`${NAMES[action]} ${what}.`, note ? `${why} Your note is back in its box.` : why];
  if (note) noteBox.value = `${note} ${noteBox.value}`.trim();
}

async function act(action, note = "") {
  const request = { action, note };
  requests = [...requests.filter(({ refusal }) => !refusal), request];
  showFeedback();
  const giveUp = (what, why) => {
    if (requests.includes(request)) refuse(request, what, why);
    showFeedback();
  };
  setTimeout(giveUp, PATIENCE, "is not confirmed", "No event has shown it.");
  try {
    const response = await fetch(`actions/${action}?${new URLSearchParams({ label: note, run })}`, {
      method: "POST",
      headers: { "X-Rtid": "1" },
    });
    if (!response.ok) giveUp("was refused", await response.text());
  } catch {
    giveUp("is not confirmed", "rtid did not answer.");
  }
}

// Two events can be alike in every way, so they are counted.
function takeOutcomes(events) {
  const counts = new Map();
  for (const event of events.filter(({ kind }) => kind in OUTCOMES)) {
    const key = `${event.kind} ${event.message}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    if (counts.get(key) <= (seen.get(key) ?? 0)) continue;
    outcome = event;
    const answered = requests.find(({ action }) => action === OUTCOMES[event.kind][0]);
    requests = requests.filter((request) => request !== answered);
  }
  seen = counts;
}

function enable(id, enabled) {
  const button = byId(id);
  if (!enabled && document.activeElement === button) dropped = button;
  button.disabled = !enabled;
  if (!enabled || dropped !== button) return;
  if (document.activeElement === document.body) button.focus({ preventScroll: true });
  dropped = null;
}

// `current` is false while the state is out of date.
export function follow(identity, latest, current) {
  if (identity !== run) {
    for (const request of requests) refuse(request, "is not confirmed", "Another run has taken this address.");
    // Only a note that came back still matters.
    [requests, seen, outcome] = [requests.filter(({ note }) => note), new Map(), null];
    dialog.close();
  }
  [run, state, running] = [identity, latest, current && Boolean(latest) && !latest.ended];
  takeOutcomes(state?.events ?? []);
  if (!running) {
    const why = state?.ended ? "The run ended first." : "rtid did not answer.";
    for (const request of requests) refuse(request, "is not confirmed", why);
    dialog.close();
  }
  enable("mark", running);
  for (const id of ["freeze", "save", "reset"]) enable(id, running && state.learning);
  setText(byId("freeze"), state?.frozen && state.learning ? "Unfreeze" : "Freeze");
  showFeedback();
}

function mark() {
  const note = noteBox.value;
  noteBox.value = "";
  if (running) return act("mark", note);
  requests = [{ action: "mark", note }];
  refuse(requests[0], "was refused", "No run is answering.");
  showFeedback();
}

const onClick = (id, action) => byId(id).addEventListener("click", action);
onClick("mark", mark);
onClick("freeze", () => act(state.frozen ? "unfreeze" : "freeze"));
onClick("save", () => act("save"));
onClick("reset", () => dialog.showModal());
onClick("confirm-no", () => dialog.close());
onClick("confirm-yes", () => {
  dialog.close();
  act("reset");
});
noteBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing && !event.repeat) mark();
});
