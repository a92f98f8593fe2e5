// What the service draws for the current request.

import { call } from "./api.js";
import { allowedValues, FIELDS, GROUPS, valueOf } from "./fields.js";
import { decodeClip, decodeMorph, decodeStill, playsMp4 } from "./media.js";
import { centreOf, choose, faceOf, fromPage, opened } from "./photos.js";
import { target } from "./pose.js";
import { Query } from "./query.js";
import { OWN_POSE, Request } from "./request.js";
import { AXES, clearValues, setValues, state } from "./state.js";

const DECODERS = { interpolate: decodeMorph, animate: decodeClip };
const STEP_SIZE = "512";

/** Each gives `blob`, `milliseconds` and what media.js makes of the blob. */
export const drawn = { before: new Query(), sketch: new Query(), after: new Query() };

/** The one of them that is on the stage. */
export function shown() {
  return valueOf("step") === "sketch" ? drawn.sketch : drawn.after;
}

/** Without a request but `isWaiting`, what is drawn stays for as long as its person does. */
export function followResult(request, isWaiting) {
  if (!request && isWaiting && faceOf("source") && shown().value?.route === state.mode) return;
  const requests = request ? previews(request) : {};
  for (const [name, query] of Object.entries(drawn)) {
    const each = requests[name];
    query.want(each?.key ?? null, (signal) => draw(each, signal), each?.subject ?? null);
  }
}

/** The same person stays chosen, and stays as they look now. */
export function useAsSource(request) {
  const { blob } = shown().current;
  const aim = request.fields.output === "photo" ? centreOf(opened.source.current, faceOf("source")) : [0.5, 0.5];
  const { pose, pinned } = target();
  // A share of the way to the driver would be taken once more, as would the expression controls.
  setValues(request.fields.strength === undefined ? pinned : Object.fromEntries(AXES.map((axis) => [axis, Math.round(pose[axis])])));
  clearValues(GROUPS.filter(({ id }) => ["face", "look"].includes(id)).flatMap(({ fields }) => fields.map(({ id }) => id)));
  choose("source", fromPage(blob, request.fileName(blob.type), aim));
}

/** A preview leaves out the fields that change only the file, so that they draw nothing again. */
function previews(request) {
  if (request.route === "interpolate") return { after: request.with({ format: "zip" }, ["fps", "loop"]) };
  if (request.route === "animate") {
    const isVideo = playsMp4 && allowedValues(FIELDS["clip-format"]).includes("mp4");
    return { after: isVideo ? request.with({}, ["format"]) : request.with({ format: "webp" }) };
  }
  if (request.route === "reenact") return { after: request };
  const after = request.with({}, ["stage"]);
  const sketch = request.with({ stage: "sketch", ...(request.fields.output && { size: STEP_SIZE }) }, ["output"]);
  const before = new Request("reenact", after.with(OWN_POSE, ["expression", "model", "format"]).fields);
  return { before, after, sketch: allowedValues(FIELDS.step).includes("sketch") ? sketch : null };
}

async function draw({ route, fields }, signal) {
  const start = performance.now();
  const { blob } = await call(route, fields, signal);
  const milliseconds = performance.now() - start;
  return { route, blob, milliseconds, ...(await (DECODERS[route] ?? decodeStill)(blob)) };
}
