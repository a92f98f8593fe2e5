// Files that are dropped on the page or pasted into it.

import { choose, fromDisk, pasted } from "../photos.js";
import { change, state } from "../state.js";

const CLIP_NAME = /\.(mp4|m4v|mov|webm|mkv|mpe?g|avi)$/i;

/** Where the pointer or the Tab key went last. A click leaves the focus behind. */
let place = null;

document.addEventListener("pointermove", ({ target }) => (place = target));
document.addEventListener("pointerdown", ({ target }) => (place = target));
document.addEventListener("keyup", ({ key, target }) => key === "Tab" && (place = target));
document.onpaste = (event) => receive(event, [...event.clipboardData.files].map(pasted), slotAt(place));
document.ondrop = (event) => {
  highlight(null);
  receive(event, [...event.dataTransfer.files].map(fromDisk), slotAt(event.target));
};
document.ondragleave = () => highlight(null);
document.ondragover = (event) => {
  event.preventDefault();
  highlight(slotAt(event.target));
};

/** A video is always the clip. Of two photos, the second is the driver. */
function receive(event, choices, slot) {
  if (!choices.length) return;
  event.preventDefault();
  const clip = choices.find(({ blob }) => blob.type.startsWith("video/") || CLIP_NAME.test(blob.name));
  if (clip) {
    choose("clip", clip);
    change({ mode: "animate" });
  }
  const [first, second] = choices.filter((choice) => choice !== clip);
  if (first) choose(clip ? "source" : slot, first);
  if (second && slot === "source" && !clip) choose(state.mode === "animate" ? "clip" : "driver", second);
}

function slotAt(node) {
  return node?.closest?.(".slot:not([hidden])")?.id ?? "source";
}

function highlight(slot) {
  for (const root of document.querySelectorAll(".slot")) root.classList.toggle("dropping", root.id === slot);
}
