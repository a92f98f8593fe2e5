// Errors, in words beside the field at fault.

/** Forget those of one topic: a photo's name, or "result". */
export function clearProblems(topic) {
  for (const note of document.querySelectorAll(`.error[data-topic="${topic}"]`)) {
    if (note.id === "general-error") note.textContent = "";
    else note.remove();
    const control = document.querySelector(`[aria-describedby="${note.id}"]`);
    control?.removeAttribute("aria-invalid");
    control?.removeAttribute("aria-describedby");
  }
}

export function showProblem(problem, topic) {
  if (problem.name === "AbortError") return;
  clearProblems(topic);
  if (problem.code === "unauthorized") {
    document.querySelector("#unlock").hidden = false;
    document.querySelector("#key").focus();
    return;
  }
  const control = controlOf(problem.field);
  let note = document.querySelector("#general-error");
  if (control) {
    note = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    note.id = `${control.id}-error`;
    control.closest(".field, .slot").append(note);
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", note.id);
  }
  note.dataset.topic = topic;
  note.textContent = problem.message;
}

function controlOf(field) {
  const name = { face: "source", driver_face: "driver" }[field] ?? field;
  return [...document.querySelectorAll(".slot, fieldset.field, .field > :is(input, select)")].find(
    (control) => (control.name || control.id) === name && control.checkVisibility(),
  );
}
