// The result: a still, a morph that plays, or before and after with a wipe between them.

const $ = (selector) => document.querySelector(selector);
const THUMBNAIL = 224;
const LARGEST = 1600;

let frames = [];
let isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
let step = 0;
let timer;
let compared = null;

export function show({ pictures, before, sketch }) {
  clearTimeout(timer);
  for (const frame of frames) frame.close();
  frames = pictures;
  compared = before;
  $("#frame").max = frames.length - 1;
  step = Math.min(step, frames.length - 1);
  if (before) {
    paint($("#before"), THUMBNAIL, before.image, before.box);
    paint($("#sketch"), THUMBNAIL, sketch);
    paint($("#after"), THUMBNAIL, frames[0]);
  }
  advance(0);
}

export function setWipe(percent) {
  $("#wipe").value = percent;
  draw();
}

function draw() {
  if (!frames.length) return;
  const index = step < frames.length ? step : 2 * frames.length - 2 - step;
  const canvas = $("#picture");
  paint(canvas, LARGEST, frames[index]);
  canvas.style.setProperty("--aspect", canvas.width / canvas.height);
  $("#frame").value = index;
  $("#frame-number").textContent = `${index + 1} / ${frames.length}`;
  if (!compared) return;
  const context = canvas.getContext("2d");
  const left = new Path2D();
  left.rect(0, 0, (canvas.width * $("#wipe").value) / 100, canvas.height);
  context.clip(left);
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.drawImage(compared.image, ...compared.box, 0, 0, canvas.width, canvas.height);
  $("#stage").style.setProperty("--wipe", `${$("#wipe").value}%`);
}

function paint(canvas, longest, image, box = [0, 0, image.width, image.height]) {
  const scale = Math.min(1, longest / Math.max(box[2], box[3]));
  Object.assign(canvas, { width: box[2] * scale, height: box[3] * scale });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, ...box, 0, 0, canvas.width, canvas.height);
}

function advance(by) {
  clearTimeout(timer);
  const bounces = $("#loop").checked && !$("#loop").disabled;
  step = (step + by) % Math.max(1, bounces ? 2 * frames.length - 2 : frames.length);
  $("#play").textContent = isPlaying ? "Pause" : "Play";
  draw();
  if (isPlaying && frames.length > 1) timer = setTimeout(advance, 1000 / $("#fps").value, 1);
}

$("#wipe").oninput = draw;
$("#play").onclick = () => {
  isPlaying = !isPlaying;
  advance(0);
};
$("#frame").oninput = ({ target }) => {
  isPlaying = false;
  step = target.valueAsNumber;
  advance(0);
};
