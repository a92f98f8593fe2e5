// Small helpers for the views.

export const $ = (selector) => document.querySelector(selector);

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Rewriting the same text would make a screen reader repeat it, and drop a selection. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const lastSeen = new WeakMap();

/** Whether what a node shows has changed since the last call for that node. */
export function hasChanged(node, ...inputs) {
  const last = lastSeen.get(node);
  lastSeen.set(node, inputs);
  return !last || inputs.some((input, index) => input !== last[index]);
}

/** Draw a box of a picture, at up to `longest` pixels a side. Without a picture, clear. */
export function paint(canvas, picture, longest = Infinity, box = [0, 0, picture?.width, picture?.height]) {
  const context = canvas.getContext("2d");
  if (!picture) return context.clearRect(0, 0, canvas.width, canvas.height);
  const scale = Math.min(1, longest / Math.max(box[2], box[3]));
  Object.assign(canvas, { width: Math.ceil(box[2] * scale), height: Math.ceil(box[3] * scale) });
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, ...box, 0, 0, canvas.width, canvas.height);
}

/** Play a clip in the video or the image that `holder` has, whichever suits its type. */
export function play(holder, url, mediaType) {
  const used = url && (mediaType.startsWith("image/") ? "IMG" : "VIDEO");
  for (const media of holder.querySelectorAll("img, video")) {
    media.hidden = media.tagName !== used;
    if (media.hidden) media.removeAttribute("src");
    else media.src = url;
    media.load?.();
  }
}

export const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)").matches;
