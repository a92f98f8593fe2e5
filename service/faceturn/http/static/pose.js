// The pose that the sliders show and the request asks for.

import { model, valueOf } from "./fields.js";
import { faceOf } from "./photos.js";
import { AXES } from "./state.js";

const STEPS_BACK = 200;
const MARGIN_DEGREES = 0.1;

/**
 * `pose` has every axis, and `pinned` those that were set; the others follow the photos.
 * Pinned angles stop at the model's limits, and then `isHeld`.
 */
export function target() {
  const own = poseOf(faceOf("source"));
  const followed = follow(own);
  const range = model()?.pose_range;
  const wanted = AXES.filter((axis) => valueOf(axis) !== null).map((axis) => [axis, valueOf(axis)]);
  const at = (share) => {
    const angles = wanted.map(([axis, angle]) => {
      const limit = Math.floor(range?.[axis] ?? Infinity);
      const part = axis === "roll" ? angle : own[axis] + share * (angle - own[axis]);
      return [axis, Math.max(-limit, Math.min(limit, Math.round(part)))];
    });
    const pinned = Object.fromEntries(angles);
    return { pinned, pose: { ...followed, ...pinned }, isHeld: share < 1 };
  };
  for (let step = STEPS_BACK; range && step >= 0; step--) {
    const tried = at(step / STEPS_BACK);
    if (turn(own, tried.pose) <= range.turn - MARGIN_DEGREES) return tried;
  }
  return at(1);
}

/** The service stands up a photo that lies on its side, and /analyze counts that in the roll. */
function poseOf(face) {
  const roll = face?.roll ?? 0;
  return { yaw: face?.yaw ?? 0, pitch: face?.pitch ?? 0, roll: roll - 90 * Math.round(roll / 90) };
}

function follow(own) {
  const driver = faceOf("driver");
  if (!driver || !["both", "pose"].includes(valueOf("transfer"))) return own;
  const wanted = poseOf(driver);
  return Object.fromEntries(AXES.map((axis) => [axis, own[axis] + valueOf("strength") * (wanted[axis] - own[axis])]));
}

/** The degrees between the directions of two noses, which `pose_range.turn` limits. */
function turn(from, to) {
  const [first, second, apart] = [from.pitch, to.pitch, from.yaw - to.yaw].map((angle) => (angle * Math.PI) / 180);
  const cosine = Math.cos(apart) * Math.cos(first) * Math.cos(second) + Math.sin(first) * Math.sin(second);
  return (Math.acos(Math.min(cosine, 1)) * 180) / Math.PI;
}
