// The controls: which of them apply, what they show, and the request that they make.

export const AXES = ["yaw", "pitch", "roll"];

const $ = (selector) => document.querySelector(selector);
const form = $("#options");
// The other angles follow the photos, and are left out of the request.
const chosenAxes = new Set(["yaw"]);
let service = { models: [], morph_formats: [] };

export const currentRoute = () => form.elements.route.value;

export function describeService(answer) {
  service = answer;
}

export function setAngle(axis, degrees) {
  $(`#${axis}`).value = degrees;
  chosenAxes.add(axis);
}

export function resetPose() {
  chosenAxes.clear();
}

export function showOptions(source, driver) {
  const route = currentRoute();
  for (const part of document.querySelectorAll("[data-routes]")) {
    part.hidden = !part.dataset.routes.split(" ").includes(route);
  }
  $("#driving").hidden ||= !driver.file;
  $("#loop").disabled = ["strip", "zip"].includes($("#morph-format").value);
  allow($("#morph-format").options, service.morph_formats);
  showModel(route === "frontalize" ? "dgpr" : "pfa");
  for (const axis of AXES) showAngle(axis, source.face, driver.face);
  for (const slider of form.querySelectorAll('[type="range"]')) {
    const isAngle = slider.id === "view" || AXES.includes(slider.id);
    slider.previousElementSibling.textContent = slider.value + (isAngle ? "°" : "");
  }
}

/** Those that differ from the service's defaults. */
export function requestFields(source, driver) {
  const fields = { source: source.file };
  if (source.index) fields.face = source.index;
  if (currentRoute() !== "frontalize") {
    if (driver.file) fields.driver = driver.file;
    if (driver.index) fields.driver_face = driver.index;
    for (const axis of AXES) if (chosenAxes.has(axis)) fields[axis] = $(`#${axis}`).value;
    if (!driver.file && !chosenAxes.size) fields.yaw = source.face.yaw ?? 0;
  }
  for (const control of form.querySelectorAll("[name]:enabled")) {
    if (control.checkVisibility() && isWorthSending(control)) fields[control.name] = control.value;
  }
  return fields;
}

function isWorthSending(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "radio") return control.checked && !control.defaultChecked;
  if (control.type === "range") return control.value !== control.defaultValue;
  return control.value !== "";
}

function showModel(system) {
  const select = $("#model");
  const models = service.models.filter((model) => model.system === system);
  const model = models.find(({ name }) => name === select.value) ?? models.find((m) => m.default);
  select.replaceChildren(...models.map((m) => new Option(m.name, m.name, false, m === model)));
  select.parentElement.hidden = models.length < 2;
  if (!model) return;
  allow($("#size").options, model.options.size);
  for (const name of ["output", "transfer", "expression"]) {
    allow(form.querySelectorAll(`[name="${name}"]`), model.options[name]);
  }
  $("#size").parentElement.hidden = form.elements.output.value === "photo";
  for (const axis of AXES) {
    Object.assign($(`#${axis}`), { min: -model.pose_range[axis], max: model.pose_range[axis] });
  }
}

/** Disable the choices that are not among the values, and move off one that was chosen. */
function allow(choices, values) {
  const all = [...choices];
  for (const choice of all) choice.disabled = values?.every((v) => `${v}` !== choice.value) ?? false;
  const first = all.find((choice) => !choice.disabled);
  if (first && all.some((choice) => choice.disabled && (choice.checked || choice.selected))) {
    first[first instanceof HTMLOptionElement ? "selected" : "checked"] = true;
  }
}

function showAngle(axis, source, driver) {
  const slider = $(`#${axis}`);
  slider.parentElement.classList.toggle("follows", !chosenAxes.has(axis));
  if (chosenAxes.has(axis)) return;
  const own = source?.[axis] ?? 0;
  const share = form.elements.transfer.value === "expression" ? 0 : $("#strength").value;
  slider.value = own + share * ((driver?.[axis] ?? own) - own);
}
