// The result: a still, a morph that plays, a clip, or before and after with a wipe between them.

import { valueOf } from "../fields.js";
import { explain } from "../messages.js";
import { opened, problemOf } from "../photos.js";
import { drawn, shown } from "../result.js";
import { change, setValues, state } from "../state.js";
import { $, hasChanged, paint, play, prefersStillness, setText } from "./dom.js";
import { showMorph } from "./player.js";

const STEP_SIDE = 224;
/** What a click on each step of a frontalization puts on the stage. */
const STEPS = { before: ["face", 100], sketch: ["sketch", 50], after: ["face", 0] };

$("#movie video").autoplay = !prefersStillness;
$("#wipe").oninput = ({ target }) => change({ wipe: target.valueAsNumber });
$("#retry").onclick = () => failed().restart();
for (const [name, [stage, wipe]] of Object.entries(STEPS)) {
  $(`#${name}`).parentElement.onclick = () => {
    setValues({ step: stage });
    change({ wipe });
  };
}

export function showStage({ request, isBusy, problem }) {
  const { value } = shown();
  const [stage, canvas] = [$("#stage"), $("#picture")];
  const isCompared = state.mode === "frontalize" && shown() === drawn.after;
  const before = (value && isCompared && drawn.before.value) || null;
  stage.dataset.mode = value ? state.mode : "";
  $("#result").ariaBusy = isBusy || drawn.before.isPending || drawn.sketch.isPending;
  stage.classList.toggle("behind", isBusy);

  canvas.hidden = !value?.frames;
  if (hasChanged(canvas, value, before, state.wipe)) showStill(canvas, value?.frames?.[0], before?.frames[0]);
  showMorph(value?.route === "interpolate" ? value.frames : null);
  $("#movie").hidden = !value?.url;
  if (hasChanged($("#movie"), value?.url)) play($("#movie"), value?.url, value?.blob.type);

  $("#comparison").hidden = state.mode !== "frontalize";
  $("#divider").hidden = !before;
  $("#divider").style.left = `${state.wipe}%`;
  Object.assign($("#wipe"), { value: state.wipe, disabled: !before });
  for (const name of Object.keys(STEPS)) showStep(name);

  const trouble = problem ?? (request || isBusy ? null : (problemOf("source") ?? problemOf("clip")));
  setText($("#stage-error"), trouble ? explain(trouble) : "");
  setText($("#stage-hint"), value || trouble ? "" : hint(isBusy));
  $("#retry").hidden = !["unreachable", "internal", "timeout", "upload_timeout"].includes(trouble?.code);
}

function failed() {
  return [shown(), opened.source, opened.clip].find((query) => query.problem);
}

function hint(isBusy) {
  if (state.isLocked) return "Enter the key to begin.";
  if (isBusy) return state.mode === "animate" ? "Drawing each frame…" : "Drawing…";
  return state.chosen.source ? "Choose a clip to drive this face." : "Choose a source photo.";
}

function showStill(canvas, picture, before) {
  paint(canvas, picture);
  $("#stage").style.setProperty("--aspect", picture ? picture.width / picture.height : 1);
  if (!before) return;
  const share = state.wipe / 100;
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, share * canvas.width, canvas.height);
  context.drawImage(before, 0, 0, share * before.width, before.height, 0, 0, share * canvas.width, canvas.height);
}

function showStep(name) {
  const [canvas, { value }] = [$(`#${name}`), drawn[name]];
  const [stage, wipe] = STEPS[name];
  if (hasChanged(canvas, value)) paint(canvas, value?.frames?.[0], STEP_SIDE);
  canvas.parentElement.disabled = !value;
  canvas.parentElement.ariaPressed = valueOf("step") === stage && (stage === "sketch" || state.wipe === wipe);
}
