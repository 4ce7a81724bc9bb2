// The phase, the verdict, the answers, the warnings and the events.
import { byId, fill, setText, write } from "./dom.js";

const WAITING = { text: "waiting for the source", level: "plain" };

function showHeader(state, fault) {
  const explained = state?.ended && state.phase.level !== "plain"; // as by a lost source
  const phase = fault && !explained ? { text: fault.phase, level: "bad" } : (state?.phase ?? WAITING);
  byId("phase").className = `pill ${phase.level}`;
  write(document, { "#phase": phase.text, "#summary": state?.summary ?? "", "#source": state?.source ?? "" });
  document.title = `rtid: ${phase.text}`;
  byId("notice").hidden = !fault;
  write(byId("notice"), { strong: fault?.headline ?? "", span: fault?.detail ?? "" });
}

function showVerdict(state, outdated, level) {
  const element = byId("verdict");
  element.hidden = !state;
  element.className = state ? level(state.verdict.level) : "";
  if (!state) return write(element, { strong: "", b: "", span: "" });
  const { verdict, ended } = state, title = outdated ? "The last verdict was" : ended ? "Verdict:" : "Verdict so far:";
  write(element, { strong: `${title} ${verdict.level}.`, b: verdict.summary, span: verdict.advice ?? "" });
}

export function showJudgement(state, fault, outdated, level) {
  showHeader(state, fault);
  showVerdict(state, outdated, level);
  fill("answers", "answer", state?.answers ?? [], (element, answer) => {
    element.className = level(answer.level);
    const [strong, p] = outdated ? ["Unknown", `Last: ${answer.headline}. ${answer.reason}`] : [answer.headline, answer.reason];
    write(element, { h2: answer.question, strong, p });
  });
  const remark = (element, item) => {
    element.className = level(item.level);
    write(element, { b: item.kind, span: item.message });
  };
  fill("warnings", "remark", state?.warnings ?? [], remark);
  fill("events", "event", [...(state?.events ?? [])].reverse(), (element, event) => {
    remark(element, event);
    setText(element.querySelector("time"), state.clocked ? `${event.time.toFixed(1)} s` : event.time.toLocaleString("en-US"));
  });
}
