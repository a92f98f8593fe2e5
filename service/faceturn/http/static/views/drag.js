// Dragging the picture turns the head, or moves the wipe.

import { target } from "../pose.js";
import { change, setValues } from "../state.js";
import { $ } from "./dom.js";

const DEGREES_ACROSS_THE_STAGE = 120;
/** A click that slips by less sets nothing. */
const SLIP_PX = 6;

const stage = $("#stage");

stage.onpointerdown = (down) => {
  const { mode } = stage.dataset;
  if (down.button || !down.isPrimary || !["reenact", "frontalize"].includes(mode)) return;
  const { left, width } = $("#picture").getBoundingClientRect();
  const { yaw, pitch } = target().pose;
  const degrees = (pixels) => (DEGREES_ACROSS_THE_STAGE * pixels) / stage.clientWidth;
  let [isAcross, isUpward] = [false, false];
  stage.setPointerCapture(down.pointerId);
  stage.onlostpointercapture = (lost) => lost.target === stage && (stage.onpointermove = null);
  stage.onpointermove = ({ x, y, pointerId }) => {
    if (pointerId !== down.pointerId) return;
    const [right, up] = [x - down.x, down.y - y];
    // A finger that starts up or down is scrolling the page.
    const mayScroll = down.pointerType !== "mouse" && !isAcross;
    if (mayScroll && Math.abs(up) >= Math.abs(right)) return;
    isAcross ||= Math.abs(right) > SLIP_PX;
    isUpward ||= Math.abs(up) > SLIP_PX;
    if (mode === "frontalize") {
      if (isAcross) change({ wipe: Math.max(0, Math.min(100, (100 * (x - left)) / width)) });
      return;
    }
    if (isAcross) setValues({ yaw: Math.round(yaw + degrees(right)) });
    if (isUpward) setValues({ pitch: Math.round(pitch + degrees(up)) });
  };
};
