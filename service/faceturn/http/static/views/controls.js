// The modes, and a control for each field.

import { allowedValues, applies, choicesOf, GROUPS, model, valueOf } from "../fields.js";
import { faceOf } from "../photos.js";
import { target } from "../pose.js";
import { change, clearValues, setValues, state } from "../state.js";
import { $, element, hasChanged, setText } from "./dom.js";

/** How each kind of field is built, and how it shows a value. */
const KINDS = {
  slider: {
    build({ id, min, max, step }, set) {
      const input = element("input", { id, type: "range", min, max, step, oninput: () => set(input.valueAsNumber) });
      return [input, element("span", { className: "value" })];
    },
    show(input, value, field) {
      const limit = field.step === 1 && model()?.pose_range[field.name];
      if (limit) Object.assign(input, { min: -Math.floor(limit), max: Math.floor(limit) });
      input.value = value;
      input.disabled = allowedValues(field)?.length === 1;
      const share = (number) => `${(100 * (number - input.min)) / (input.max - input.min)}%`;
      const ends = [Math.max(0, input.min), input.valueAsNumber];
      input.style.setProperty("--from", share(Math.min(...ends)));
      input.style.setProperty("--to", share(Math.max(...ends)));
      const text = field.step < 1 ? Number(value).toFixed(2) : `${Math.round(value)}`;
      setText(input.nextElementSibling, text.replace("-", "−") + (field.unit ?? ""));
    },
  },
  check: {
    build: ({ id }, set) => [element("input", { id, type: "checkbox", onchange: ({ target }) => set(target.checked) })],
    show: (input, value) => (input.checked = value),
  },
  select: {
    build: ({ id }, set) => [element("select", { id, onchange: ({ target }) => set(target.value) })],
    show(select, value, field) {
      const choices = Object.entries(choicesOf(field));
      if (hasChanged(select, JSON.stringify(choices))) select.replaceChildren(...choices.map(([each, label]) => new Option(label, each)));
      for (const option of select.options) option.disabled = !allowedValues(field).includes(option.value);
      if (select.value !== value) select.value = value;
    },
  },
  segments: {
    build({ id, label, choices }, set) {
      const options = Object.entries(choices).map(([value, text]) =>
        element("label", {}, element("input", { type: "radio", name: id, value, onchange: () => set(value) }), text),
      );
      return [element("fieldset", { id, className: "segments", ariaLabel: label }, ...options)];
    },
    show(fieldset, value, field) {
      for (const radio of fieldset.elements) {
        Object.assign(radio, { checked: radio.value === value, disabled: !allowedValues(field).includes(radio.value) });
      }
    },
  },
};

$("#modes").onchange = ({ target }) => change({ mode: target.value });
GROUPS.forEach(buildGroup);
$("#pose").append(element("p", { id: "pose-note", className: "note" }));

export function showControls({ problem }) {
  for (const radio of $("#modes").elements) radio.checked = radio.value === state.mode;
  const { pose, isHeld } = target();
  for (const group of GROUPS) {
    const root = $(`#${group.id}`);
    root.hidden = !applies(group);
    for (const field of group.fields) {
      const [control, value] = [$(`#${field.id}`), valueOf(field.id)];
      const row = control.parentElement;
      row.hidden = !applies(field);
      row.classList.toggle("set", value !== field.default);
      control.ariaInvalid = problem?.field === field.name;
      KINDS[field.kind].show(control, pose[field.id] ?? value, field);
    }
  }
  const tip = state.mode === "reenact" && !faceOf("driver") ? "Or drag the picture to turn the head." : "Grey angles follow the photos.";
  setText($("#pose-note"), isHeld ? "This head turns no further." : tip);
}

function buildGroup({ id, title, fields, resets }) {
  if (!title) return $(`#${id}`).append(...fields.map(buildField));
  const onclick = () => clearValues(fields.map((field) => field.id));
  const reset = element("button", { type: "button", className: "quiet", ariaLabel: `Reset: ${title}`, onclick }, "Reset");
  $("#options").append(element("section", { id }, element("h2", {}, title, resets ? reset : ""), ...fields.map(buildField)));
}

function buildField(field) {
  const { id, kind, label, hint = "" } = field;
  const set = (value) => setValues({ [id]: value });
  const caption = kind === "segments" ? element("span", {}, label) : element("label", { htmlFor: id }, label);
  return element("div", { className: `field ${kind}-field`, title: hint }, caption, ...KINDS[kind].build(field, set));
}
