// The one request that the state stands for. The picture, the download and the curl line are its.

import { applies, FIELDS, valueOf } from "./fields.js";
import { faceOf, opened, SLOTS } from "./photos.js";
import { target } from "./pose.js";
import { AXES, state, without } from "./state.js";

const SUFFIXES = { jpeg: "jpg", strip: "png" };

export class Request {
  /** `fields` are those that differ from the service's defaults. */
  constructor(route, fields) {
    Object.assign(this, { route, fields });
    const pairs = Object.keys(fields).sort().map((name) => [name, fields[name].id ?? fields[name]]);
    this.key = JSON.stringify([route, pairs]);
    /** Who is drawn, and by which route. */
    this.subject = JSON.stringify([route, fields.source.id, fields.face]);
  }

  with(fields, leftOut = []) {
    return new Request(this.route, { ...without(this.fields, leftOut), ...fields });
  }

  /** Each request has its own, so a result never overwrites the one that it was made from. */
  fileName(mediaType) {
    const format = this.fields.format ?? { interpolate: "gif", animate: "mp4" }[this.route] ?? mediaType?.split("/")[1] ?? "jpeg";
    let hash = 0;
    for (const letter of this.key) hash = Math.imul(hash ^ letter.codePointAt(0), 0x01000193);
    return `${this.route}-${(hash >>> 2).toString(36)}.${SUFFIXES[format] ?? format}`;
  }
}

/** Whether a file that the request needs has yet to be read. */
export function isReading() {
  return Object.entries(SLOTS).some(
    ([slot, modes]) => modes.includes(state.mode) && state.chosen[slot] && (opened[slot].key === null || opened[slot].isPending),
  );
}

/** Null until there is someone to draw. A driver that was refused is left out. */
export function currentRequest() {
  const fields = isReading() ? null : files();
  if (!fields) return null;
  for (const field of Object.values(FIELDS)) {
    if (applies(field) && valueOf(field.id) !== field.default) fields[field.name] = valueOf(field.id);
  }
  if (state.mode === "animate") {
    if (AXES.some((axis) => axis in fields)) fields.relative = true;
  } else if (state.mode !== "frontalize") {
    Object.assign(fields, target().pinned);
    if (!Object.keys(fields).some(directsTheFace)) Object.assign(fields, OWN_POSE);
  }
  return new Request(state.mode, fields);
}

/** A head's own angles may lie outside the ranges that can be asked for. */
export const OWN_POSE = { relative: true, yaw: 0 };

function directsTheFace(name) {
  return name === "driver" || ["pose", "face", "look"].includes(FIELDS[name]?.group.id);
}

function files() {
  const face = faceOf("source");
  if (!face) return null;
  const fields = { source: opened.source.current };
  if (face.index) fields.face = face.index;
  const driver = SLOTS.driver.includes(state.mode) && faceOf("driver");
  if (driver) fields.driver = opened.driver.current;
  if (driver?.index) fields.driver_face = driver.index;
  if (state.mode === "animate") return opened.clip.current && { ...fields, driver: opened.clip.current };
  return fields;
}
