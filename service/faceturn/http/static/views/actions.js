// The row under the stage: what the result is, and what can be done with it.

import { explain } from "../messages.js";
import { shown, useAsSource } from "../result.js";
import { change, state } from "../state.js";
import { $, setText } from "./dom.js";

$("#cancel").onclick = () => change({ saving: null });

export function showActions({ request, isBusy, problem }) {
  const { saving, saved } = state;
  const result = request && shown().current;
  const isSaved = Boolean(saved && !saved.problem);
  const download = $("#download");
  download.disabled = !saving && (Boolean(problem) || !(request || isBusy));
  // Not `disabled`, which would take the keyboard's focus away.
  download.ariaDisabled = Boolean(saving) || isSaved;
  download.onclick = () => state.saving || isSaved || change({ saving: { request }, saved: null });
  setText(download, saving ? "Preparing…" : isSaved ? "Saved" : "Download");
  $("#progress").hidden = !saving && !isBusy;
  $("#cancel").hidden = !saving;
  Object.assign($("#reuse"), { hidden: state.mode !== "reenact", disabled: !result, onclick: () => useAsSource(request) });
  setText($("#save-error"), saved?.problem ? `Nothing was saved. ${explain(saved.problem)}` : "");
  setText($("#status"), shown().value ? describe(shown().value) : "");
}

function describe({ width, height, milliseconds }) {
  const time = milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
  return width ? `${width} × ${height} in ${time}` : `Drawn in ${time}`;
}
