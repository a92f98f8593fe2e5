// The form for an API key, and the notice of an outage.

import { explain, explainKey } from "../messages.js";
import { outage, service, useKey } from "../service.js";
import { state } from "../state.js";
import { $, setText } from "./dom.js";

$("#unlock").onsubmit = (event) => {
  event.preventDefault();
  useKey($("#key").value);
};

export function showAccess() {
  const problem = outage();
  const isOut = problem && problem.code !== "unauthorized";
  const form = $("#unlock");
  if (form.hidden === state.isLocked) {
    form.hidden = !state.isLocked;
    $("#key").value = "";
    $("#key").focus();
  }
  let reason = "";
  if (state.apiKey && service.problem) {
    reason = isOut ? `${explain(problem)} The key will be tried as soon as it answers.` : explainKey();
  }
  setText($("#key-error"), reason);
  setText($("#outage"), isOut ? `${explain(problem)} Trying again…` : "");
}
