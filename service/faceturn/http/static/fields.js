// The controls: when each applies, which values it may take, and which it has.

import { faceOf } from "./photos.js";
import { service } from "./service.js";
import { state } from "./state.js";

const POSED = ["reenact", "interpolate"];
const ACTED = [...POSED, "animate"];
const ANGLES = [
  { name: "yaw", label: "Yaw", hint: "Left to right", min: -90, max: 90 },
  { name: "pitch", label: "Pitch", hint: "Down to up", min: -60, max: 60 },
  { name: "roll", label: "Roll", hint: "Lean left to lean right", min: -45, max: 45 },
].map((angle) => ({ ...angle, kind: "slider", step: 1, unit: "°" }));

const control = (name, label, hint) => ({ name, label, hint, kind: "slider", min: -1, max: 1, step: 0.05, default: 0 });
const isCrop = () => valueOf("output") === "crop";
const plays = () => !["strip", "zip"].includes(valueOf("morph-format"));
const writable = () => service.value?.morph_formats;

/**
 * A field's `name` is the service's, and is its `id` unless it has another. Its `default` is the
 * service's too, and is not sent; `start` is the page's, where that differs.
 */
export const GROUPS = [
  {
    id: "pose", title: "Pose", modes: POSED, resets: true,
    fields: ANGLES.map((angle) => ({ ...angle, default: null })),
  },
  {
    id: "driving", title: "From the driver", modes: ACTED,
    when: () => state.mode === "animate" || faceOf("driver"),
    fields: [
      { name: "transfer", label: "Take", kind: "select", default: "both",
        choices: { both: "Pose and expression", pose: "Pose", expression: "Expression", eyes: "Eyes", mouth: "Mouth" } },
      { name: "strength", label: "Strength", kind: "slider", min: 0, max: 1.5, step: 0.05, default: 1 },
      { name: "motion", label: "Motion", kind: "segments", modes: ["animate"], default: "relative",
        hint: "The clip's changes since its first frame, or its own pose and expression",
        choices: { relative: "Relative", absolute: "Absolute" } },
      { name: "smooth", label: "Smooth", kind: "slider", modes: ["animate"], min: 0, max: 1, step: 0.05, default: 0.5 },
      { name: "driver_face", label: "Follow", kind: "select", modes: ["animate"], default: "0",
        choices: { 0: "Largest face", 1: "Second largest", 2: "Third largest", 3: "Fourth largest" } },
    ],
  },
  {
    id: "offsets", title: "Add to the pose", modes: ["animate"], resets: true,
    fields: ANGLES.map((angle) => ({ ...angle, id: `added-${angle.name}`, default: 0 })),
  },
  {
    id: "morph", title: "Morph", modes: ["interpolate"],
    fields: [
      { name: "k", label: "Frames", kind: "slider", min: 2, max: 120, step: 1, default: 10 },
      { name: "fps", label: "Speed", hint: "Frames a second", kind: "slider", min: 1, max: 50, step: 1, unit: " fps", default: 10, when: plays },
      { name: "loop", label: "Back and forth", kind: "check", default: false, start: true, when: plays },
    ],
  },
  {
    id: "face", title: "Expression", modes: ACTED, resets: true,
    fields: [
      control("smile", "Smile", "Turned down to a broad smile"),
      control("mouth", "Mouth", "Shut to open"),
      control("eyes", "Eyes", "Shut to wide"),
      control("brows", "Brows", "Lowered to raised"),
      control("wink", "Wink", "The eye on the left, or on the right"),
    ],
  },
  {
    id: "look", title: "Gaze", modes: ACTED, resets: true,
    fields: [
      { name: "gaze", label: "Look", kind: "segments", default: "head", choices: { head: "Ahead", camera: "At camera" } },
      control("gaze_x", "Across", "Left to right"),
      control("gaze_y", "Up", "Down to up"),
    ],
  },
  {
    id: "front", title: "Front view", modes: ["frontalize"],
    fields: [
      { ...ANGLES[0], id: "view", hint: "0 is frontal", step: 15, default: 0 },
      { name: "expression", label: "Face", kind: "segments", default: "keep", choices: { keep: "As it is", neutral: "Neutral" } },
      { name: "stage", id: "step", label: "Draw", kind: "segments", default: "face", choices: { face: "Photo", sketch: "Sketch" } },
    ],
  },
  {
    id: "file", title: "Output",
    fields: [
      { name: "output", label: "Show", kind: "segments", default: "crop", choices: { crop: "Crop", photo: "Whole photo" },
        when: () => state.mode !== "frontalize" || valueOf("step") === "face" },
      { name: "frame", label: "Frame", kind: "segments", default: "head", when: isCrop,
        choices: { head: "Head", face: "Face", arcface: "ArcFace" } },
      { name: "size", label: "Size", kind: "select", default: "256", start: "512", when: isCrop,
        choices: () => Object.fromEntries((model()?.options.size ?? [128, 256, 512, 1024]).map((side) => [side, `${side} px`])) },
      { name: "model", label: "Model", kind: "select", default: "", when: () => models().length > 1,
        choices: () => Object.fromEntries(models().map((each) => [each.default ? "" : each.name, each.name])) },
    ],
  },
  {
    // Without a title, a group has its own place in index.html.
    id: "formats",
    fields: [
      { name: "format", label: "Format", kind: "select", modes: ["reenact", "frontalize"], default: "",
        choices: { "": "Automatic", jpeg: "JPEG", png: "PNG", webp: "WebP" } },
      { name: "format", id: "morph-format", label: "Format", kind: "select", modes: ["interpolate"], default: "gif", allowed: writable,
        choices: { gif: "GIF", webp: "WebP", mp4: "MP4", strip: "PNG strip", zip: "Zip of PNGs" } },
      { name: "format", id: "clip-format", label: "Format", kind: "select", modes: ["animate"], default: "mp4", allowed: writable,
        choices: { mp4: "MP4", webp: "WebP", gif: "GIF", zip: "Zip of PNGs" } },
    ],
  },
];

for (const group of GROUPS) group.fields = group.fields.map((field) => ({ id: field.name, ...field, group }));

export const FIELDS = Object.fromEntries(GROUPS.flatMap((group) => group.fields).map((field) => [field.id, field]));

/** Of a group or a field. */
export function applies({ modes, when, group }) {
  return (!group || applies(group)) && (modes?.includes(state.mode) ?? true) && (!when || Boolean(when()));
}

export function model() {
  return models().find(({ name }) => name === state.values.model) ?? models().find((each) => each.default);
}

export function choicesOf({ choices }) {
  return typeof choices === "function" ? choices() : choices;
}

/** As text, or undefined where the service sets no limit. */
export function allowedValues(field) {
  const offered = (field.allowed?.() ?? model()?.options[field.name])?.map(String);
  if (!field.choices) return offered;
  return Object.keys(choicesOf(field)).filter((value) => offered?.includes(value) ?? true);
}

/** The value that was set, unless it does not apply or this model lacks it. */
export function valueOf(id) {
  const field = FIELDS[id];
  if (!applies(field) || (state.yielding.includes(id) && faceOf("driver"))) return field.default;
  const wishes = [state.values[id] ?? state.opening[id] ?? field.start ?? field.default, field.default];
  const allowed = allowedValues(field);
  if (!allowed) return wishes[0];
  return wishes.find((wish) => allowed.includes(String(wish))) ?? allowed[0];
}

function models() {
  const system = state.mode === "frontalize" ? "dgpr" : "pfa";
  return service.value?.models.filter((each) => each.system === system) ?? [];
}
