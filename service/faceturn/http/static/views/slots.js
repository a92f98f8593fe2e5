// The panels of the source, the driver and the clip.

import { decodeClip } from "../media.js";
import { explain } from "../messages.js";
import { boxOf, choose, example, faceIndex, fromDisk, nearestFace, opened, problemOf, SLOTS } from "../photos.js";
import { change, state } from "../state.js";
import { $, element, hasChanged, paint, play, prefersStillness, setText } from "./dom.js";

const PHOTOS = {
  "astronaut.jpg": "Eileen Collins",
  "grace_hopper.jpg": "Grace Hopper",
  "turned.jpg": "a turned head, synthetic",
};
const CLIPS = { "nodding.webp": "a head that moves, synthetic" };
const PHOTO_SIDE = 800;
const CHIP_SIDE = 96;
const CHIP_IN_BOXES = 1.4;

let clip = null;

for (const slot of Object.keys(SLOTS)) build(slot, $(`#${slot}`));

export function showSlots({ problem }) {
  for (const [slot, modes] of Object.entries(SLOTS)) {
    const root = $(`#${slot}`);
    const part = (selector) => root.querySelector(selector);
    const { current, isPending } = opened[slot];
    const choice = state.chosen[slot];
    root.hidden = !modes.includes(state.mode);
    if (hasChanged(root, current)) (slot === "clip" ? showClip : showPhoto)(slot, root, current);
    const isShown = current && !root.querySelector(".photo :is(img, video):not([hidden])")?.error;
    part(".photo").hidden = !isShown;
    part(".hint").hidden = Boolean(isShown);
    part(".remove").hidden = !choice;
    setText(part(".hint"), choice ? choice.path.replace(/^examples\//, "") : `Drop or paste a ${slot === "clip" ? "clip" : "photo"}`);
    root.ariaBusy = isPending;
    for (const marks of [part(".boxes"), part(".faces")]) {
      [...marks.children].forEach((mark, index) => {
        const isChosen = index === faceIndex(slot);
        mark.classList.toggle("chosen", isChosen);
        if (mark.tagName === "BUTTON") mark.ariaPressed = isChosen;
      });
    }
    const own = problemOf(slot);
    setText(part(".error"), own ? explain(own) : "");
    root.classList.toggle("invalid", Boolean(own) || slot === slotAtFault(problem));
  }
}

function slotAtFault(problem) {
  const driver = state.mode === "animate" ? "clip" : "driver";
  return { source: "source", face: "source", driver, driver_face: driver }[problem?.field];
}

function build(slot, root) {
  root.append($("#slot").content.cloneNode(true));
  const part = (selector) => root.querySelector(selector);
  const input = part("input");
  input.accept = slot === "clip" ? "video/*,.mkv,.gif,.webp" : "image/*,.heic,.heif,.jp2,.pgm,.ppm";
  input.onchange = () => {
    if (input.files.length) choose(slot, fromDisk(input.files[0]));
    input.value = "";
  };
  part(".pick").onclick = part(".hint").onclick = () => input.click();
  part(".remove").onclick = () => {
    choose(slot, null);
    part(".pick").focus();
  };
  for (const [name, what] of Object.entries(slot === "clip" ? CLIPS : PHOTOS)) {
    const thumbnail = element("img", { loading: "lazy", src: `static/examples/${name}`, alt: `Example: ${what}` });
    const onclick = () => choose(slot, example(name));
    part(".examples").append(element("button", { type: "button", title: thumbnail.alt, onclick }, thumbnail));
  }
  if (slot === "clip") {
    // A browser cannot play every clip that the service reads. Its name stands in for it then.
    const video = element("video", { muted: true, loop: true, playsInline: true, autoplay: !prefersStillness, onerror: () => change() });
    part(".photo canvas").replaceWith(video, element("img", { alt: "The clip" }));
    return;
  }
  // The nearest face is taken, as the boxes of a large group are smaller than a finger.
  part(".photo").onclick = ({ currentTarget, x, y }) => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const photo = opened[slot].current;
    if (photo.faces.length) pickFace(slot, nearestFace(photo, [(x - left) / width, (y - top) / height]));
  };
}

function pickFace(slot, index) {
  change({ faces: { ...state.faces, [slot]: index } });
}

function showClip(slot, root, opened) {
  clip?.close();
  clip = opened && decodeClip(opened.file);
  play(root.querySelector(".photo"), clip?.url, opened?.file.type);
}

function showPhoto(slot, root, photo) {
  const canvas = root.querySelector(".photo canvas");
  paint(canvas, photo?.picture, PHOTO_SIDE);
  canvas.ariaLabel = photo?.path;
  root.style.setProperty("--aspect", canvas.width / canvas.height);
  const faces = photo?.faces.length > 1 ? photo.faces : [];
  root.classList.toggle("group", faces.length > 0);
  root.querySelector(".boxes").replaceChildren(...faces.map((face) => box(photo, face)));
  root.querySelector(".faces").replaceChildren(...faces.map((face, index) => chip(slot, photo, index)));
}

function box(photo, face) {
  const [x0, y0, x1, y1] = boxOf(photo, face).map((share) => 100 * share);
  const outline = element("span");
  Object.assign(outline.style, { left: `${(x0 + x1) / 2}%`, top: `${(y0 + y1) / 2}%`, width: `${x1 - x0}%`, height: `${y1 - y0}%` });
  return outline;
}

function chip(slot, { picture, reduction, faces }, index) {
  const [x0, y0, x1, y1] = faces[index].box.map((edge) => edge / reduction);
  const side = CHIP_IN_BOXES * Math.max(x1 - x0, y1 - y0);
  const canvas = element("canvas");
  paint(canvas, picture, CHIP_SIDE, [(x0 + x1 - side) / 2, (y0 + y1 - side) / 2, side, side]);
  const ariaLabel = `Face ${index + 1} of ${faces.length}`;
  return element("button", { type: "button", ariaLabel, onclick: () => pickFace(slot, index) }, canvas);
}
