// The curl line, and where to find the files that it reads.

import { curlCommand } from "../curl.js";
import { save } from "../download.js";
import { shown } from "../result.js";
import { state } from "../state.js";
import { $, element, hasChanged, setText } from "./dom.js";

const COPIED_MS = 1500;

$("#copy").onclick = () => {
  // navigator.clipboard is missing from a page that comes over plain HTTP from another machine.
  getSelection().selectAllChildren($("#curl"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  setText($("#copy"), "Copied");
  setTimeout(() => setText($("#copy"), "Copy"), COPIED_MS);
};

export function showCommand({ request }) {
  const { words, files } = request ? curlCommand(request, request.fileName(shown().value?.blob.type)) : { words: [], files: [] };
  $("#copy").disabled = !request;
  if (!hasChanged($("#curl"), words.join(" "), request?.key)) return;
  $("#curl").replaceChildren(...words.flatMap((word) => [" ", element("span", {}, word)]).slice(1));
  $("#curl-note").replaceChildren(...note(files));
}

function note(files) {
  if (!files.length) return [];
  const from = (wanted) => files.filter(({ origin }) => origin === wanted);
  const onDisk = from("disk").map(({ path }) => path).join(" and ");
  let where = "Run it in any folder.";
  if (from("example").length) where = `Run it in the root of a clone${onDisk && `, with ${onDisk} there`}.`;
  else if (onDisk) where = `Run it in the folder of ${onDisk}.`;
  const saves = from("page").map(({ file, path }) =>
    element("button", { type: "button", className: "quiet", onclick: () => save(file, path) }, `Save ${path}`),
  );
  return [state.apiKey ? "Set FACETURN_API_KEY to your key. " : "", where, saves.length ? " First put there what only this page has:" : "", ...saves];
}
