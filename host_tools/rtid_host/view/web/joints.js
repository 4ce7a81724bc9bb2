// A large mechanism is shown joint by joint.
import { byId, fill, write } from "./dom.js";

const chosenAt = () => Math.max([...byId("joints").querySelectorAll("input")].findIndex((input) => input.checked), 0);

export function showJoints(joints, state, level) {
  const chosen = chosenAt();
  fill("joints", "joint", joints, (element, joint) => {
    write(element, { ".name": joint.title, ".pill": joint.settled });
    Object.assign(element.querySelector(".pill"), { className: `pill ${level(joint.level)}`, hidden: !state.learning });
    element.querySelector("input").checked = joint === joints[chosen];
  });
}

// The state with only the chosen joint's parameters and plots.
export function ofChosenJoint(state) {
  const joint = state?.joints[chosenAt()];
  if (!joint) return state;
  const own = ({ name }) => joint.signals.includes(name);
  return {
    ...state,
    parameters: state.parameters.filter(({ name }) => joint.parameters.includes(name)),
    channels: state.channels.filter(own),
    fits: state.fits.filter(own),
    friction: state.friction.filter(({ names }) => own({ name: names.at(-1) })),
    effects: state.effects.filter(({ axis }) => state.joints[axis - 1] === joint),
  };
}
