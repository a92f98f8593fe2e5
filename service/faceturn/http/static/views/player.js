// Plays a morph's frames as its file will. Speed and looping need no new request.

import { valueOf } from "../fields.js";
import { state } from "../state.js";
import { $, paint, prefersStillness, setText } from "./dom.js";

let frames = null;
let isPlaying = !prefersStillness;
let step = 0;
let timer = null;

$("#play").onclick = () => {
  isPlaying = !isPlaying;
  showMorph(frames);
};
$("#position").oninput = ({ target }) => {
  [isPlaying, step] = [false, target.valueAsNumber];
  showMorph(frames);
};

export function showMorph(latest) {
  frames = latest;
  $("#player").hidden = state.mode !== "interpolate";
  $("#play").disabled = $("#position").disabled = !frames;
  setText($("#play"), isPlaying ? "Pause" : "Play");
  if (!frames || !isPlaying) {
    clearTimeout(timer);
    timer = null;
  }
  if (!frames) return;
  const round = valueOf("loop") ? 2 * frames.length - 2 : frames.length;
  step %= round;
  const index = step < frames.length ? step : round - step;
  paint($("#picture"), frames[index]);
  Object.assign($("#position"), { max: frames.length - 1, value: index });
  setText($("#frame-number"), `${index + 1} / ${frames.length}`);
  if (isPlaying) timer ??= setTimeout(advance, 1000 / valueOf("fps"));
}

function advance() {
  timer = null;
  step += 1;
  showMorph(frames);
}
