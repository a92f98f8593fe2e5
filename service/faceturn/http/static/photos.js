// The files that go in: what was chosen for each slot, and what the service sees in it.

import { call, json, Problem } from "./api.js";
import { Query } from "./query.js";
import { service } from "./service.js";
import { AXES, change, state } from "./state.js";

/** The modes in which each slot is used. */
export const SLOTS = {
  source: ["reenact", "interpolate", "frontalize", "animate"],
  driver: ["reenact", "interpolate"],
  clip: ["animate"],
};

/** Each gives the slot's choice with its `file`, and for a photo `faces`, `picture` and `reduction`. */
export const opened = { source: new Query(), driver: new Query(), clip: new Query() };

// A choice has an `id`, the `path` that the curl line reads, and an `origin`.

export function example(name) {
  return { id: name, path: `examples/${name}`, origin: "example" };
}

export function fromDisk(blob) {
  return { id: `${blob.name}/${blob.size}/${blob.lastModified}`, path: blob.name, origin: "disk", blob };
}

/** `aim` is near the face to choose, in shares of the width and the height. */
export function fromPage(blob, path, aim) {
  return { id: path, path, origin: "page", blob, aim };
}

/** Browsers give every pasted picture the same name. */
export function pasted(blob) {
  const tag = Math.random().toString(36).slice(2, 8);
  return fromPage(blob, `pasted-${tag}${blob.name.match(/\.\w+$/)?.[0] ?? ""}`);
}

export function choose(slot, choice) {
  if (opened[slot].problem && choice?.id === opened[slot].key) opened[slot].restart();
  change({ chosen: { ...state.chosen, [slot]: choice }, faces: { ...state.faces, [slot]: null } });
  if (slot === "source") change({ opening: {} });
  if (slot === "driver") change({ yielding: AXES });
}

export function followPhotos() {
  if (!service.value) return;
  for (const [slot, modes] of Object.entries(SLOTS)) {
    const choice = state.chosen[slot];
    const load = slot === "clip" ? readClip : readPhoto;
    if (modes.includes(state.mode)) opened[slot].want(choice?.id ?? null, (signal) => load(choice, signal));
  }
}

/** The index of a slot's chosen face, once the photo has been read and has one. */
export function faceIndex(slot) {
  const photo = opened[slot].current;
  if (!photo?.faces?.length) return null;
  const fitted = Math.max(0, photo.faces.findIndex((face) => face.landmarks));
  return state.faces[slot] ?? (photo.aim ? nearestFace(photo, photo.aim) : fitted);
}

/** That face with its `index`, if it can be drawn. */
export function faceOf(slot) {
  const index = faceIndex(slot);
  const face = opened[slot].current?.faces?.[index];
  return face?.landmarks ? { ...face, index } : null;
}

export function problemOf(slot) {
  const { current, problem } = opened[slot];
  if (current?.faces && !faceOf(slot)) return new Problem({ code: current.faces.length ? "unfitted" : "empty_photo" });
  return problem?.isTransient ? null : problem;
}

/** In shares of the photo's width and height. */
export function boxOf({ picture, reduction }, { box }) {
  return box.map((edge, index) => edge / reduction / (index % 2 ? picture.height : picture.width));
}

export function centreOf(photo, face) {
  const [x0, y0, x1, y1] = boxOf(photo, face);
  return [(x0 + x1) / 2, (y0 + y1) / 2];
}

export function nearestFace(photo, [x, y]) {
  const distances = photo.faces.map((face) => {
    const [across, down] = centreOf(photo, face);
    return Math.hypot((across - x) * photo.picture.width, (down - y) * photo.picture.height);
  });
  return distances.indexOf(Math.min(...distances));
}

/** A copy, since a file that changes on disk can be sent no more. */
async function readFile(choice, mostBytes, signal) {
  const blob = choice.blob ?? (await call(`static/${choice.path}`, null, signal)).blob;
  if (blob.size > mostBytes) throw new Problem({ code: "too_large", detail: `This file is over ${mostBytes} bytes. Use a smaller one.` });
  const bytes = await blob.arrayBuffer().catch(() => {
    throw new Problem({ code: "unreadable" });
  });
  return { ...choice, file: new File([bytes], "upload", { type: blob.type }) };
}

function readClip(choice, signal) {
  return readFile(choice, service.value.limits.max_clip_bytes, signal);
}

/** The service draws the picture: browsers lack some formats, and ignore the EXIF of others. */
async function readPhoto(choice, signal) {
  const source = await readFile(choice, service.value.limits.max_bytes, signal);
  const { faces } = await json(await call("analyze", { source }, signal));
  const { blob, headers } = await call("preview", { source }, signal);
  const picture = await createImageBitmap(blob);
  const reduction = Number(headers.get("X-Faceturn-Reduction"));
  return { ...source, faces, picture, reduction, close: () => picture.close() };
}
