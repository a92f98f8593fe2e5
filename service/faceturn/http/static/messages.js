// Problems in the page's words. The service's own are written for programmers.

import { FIELDS } from "./fields.js";
import { state } from "./state.js";

const BY_CODE = {
  unreachable: "The service cannot be reached.",
  overloaded: "The service is busy.",
  timeout: "That took too long. Ask for a smaller size or fewer frames.",
  upload_timeout: "The upload stalled.",
  proxy_limit: "The server in front of the service takes no upload this large. Use a smaller file.",
  unreadable: "This file cannot be read. Choose it again.",
  unfitted: "This face is too small, hidden or turned away to be drawn. Choose another.",
  empty_photo: "No face was found. Use a photo with one in plain view.",
};

export function explain({ code, field, message }) {
  if (code in BY_CODE) return BY_CODE[code];
  if (code === undefined) return "This browser cannot show the answer. Try a smaller size or another format.";
  if (code === "pose_out_of_range") return tooFar(field);
  if (code === "too_large" && field === "k") return "This morph is too large. Choose fewer frames or a smaller crop.";
  return reworded(message, field);
}

export function explainKey() {
  const odd = [...new Set(state.apiKey.match(/[^!-~]|["']/gu))].map((letter) => (/[\s\p{C}]/u.test(letter) ? "a space" : letter));
  const hint = odd.length ? ` It has ${[...new Set(odd)].join(" and ")} in it, perhaps from copying.` : "";
  return `The service did not accept this key.${hint}`;
}

function tooFar(field) {
  if (field === "driver") return "The driver's pose is too far from the source's. Lower Strength, or choose another driver.";
  if (field === "source") return "This head is turned too far to be drawn from the front. Choose another photo.";
  return `This head cannot be turned that far. Move ${FIELDS[field]?.label ?? "Yaw"} nearer to the photo's own pose.`;
}

function reworded(detail, field) {
  const number = (digits) => Number(digits.replaceAll(",", ""));
  const amount = (value, unit) => `${Number(value.toPrecision(3))} ${unit}`;
  const text = detail
    .replace(/^(source|driver)\b/, "This file")
    .replace(/\bin (source|driver)\b/, "in this file")
    .replace(/\bmodel (?!must)[\w.-]+/gi, "this model")
    .replace(/\bSend\b/, "Use")
    .replace("use reenact", "choose Turn")
    .replace(/`([^`]*)`/g, "“$1”")
    .replace(/(\d[\d,]*) bytes/g, (_, digits) => amount(number(digits) / 2 ** 20, "MB"))
    .replace(/(\d[\d,]{5,}) pixels/g, (_, digits) => amount(number(digits) / 1e6, "megapixels"))
    .replace(/^(\w+):/, (name) => (FIELDS[field] ? `${FIELDS[field].label}:` : name));
  return text.charAt(0).toUpperCase() + text.slice(1);
}
