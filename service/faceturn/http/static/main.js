// Keeps the result in step with the photos and the controls.

import { call, curlWords, fileName, setKey, unzip } from "./api.js";
import * as options from "./options.js";
import { clearProblems, showProblem } from "./problems.js";
import { Slot } from "./slot.js";
import * as stage from "./stage.js";

const $ = (selector) => document.querySelector(selector);
const DEGREES_ACROSS_THE_STAGE = 120;

const source = new Slot("source", update);
const driver = new Slot("driver", () => {
  // Otherwise the angles would hide the pose that the driver was chosen for.
  if (driver.file) options.resetPose();
  update();
});

let running = null;
let isBehind = false;
let result = null;

/**
 * A change cancels the request in flight. In the middle of a drag it waits for that one instead,
 * or a steady drag would cancel every request and show nothing.
 */
async function update({ isDragging = false } = {}) {
  options.showOptions(source, driver);
  const route = ($("#stage").dataset.route = options.currentRoute());
  if ((isBehind = isDragging && running !== null)) return;
  running?.abort();
  running = null;
  if (!source.face || (route !== "frontalize" && driver.file && !driver.face)) {
    clearProblems("result");
    return report(null, source.file ? "" : "Choose a source photo.");
  }
  const { signal } = (running = new AbortController());
  const fields = options.requestFields(source, driver);
  const start = performance.now();
  $("#result").ariaBusy = true;
  try {
    const { blob, shown } = await preview(route, fields, signal);
    signal.throwIfAborted();
    const name = fileName(route, fields, blob?.type);
    const { width, height } = shown.pictures[0];
    stage.show(shown);
    clearProblems("result");
    const milliseconds = Math.round(performance.now() - start);
    report({ route, fields, blob, name }, `${width} × ${height} in ${milliseconds} ms`);
  } catch (problem) {
    if (signal.aborted) return;
    showProblem(problem, "result");
    report(null, "No result");
  }
  running = null;
  if (isBehind) update();
}

/** What to show, and for a still the file that it came in. */
async function preview(route, fields, signal) {
  if (route === "interpolate") {
    const { loop, ...rest } = fields;
    const response = await call(route, { ...rest, format: "zip" }, signal);
    const files = await unzip(await response.blob());
    return { shown: { pictures: await Promise.all(files.map((file) => createImageBitmap(file))) } };
  }
  const response = await call(route, fields, signal);
  const blob = await response.blob();
  const shown = { pictures: [await createImageBitmap(blob)] };
  if (route === "frontalize") {
    const { output, size, ...rest } = fields;
    const sketch = await call(route, { ...rest, stage: "sketch" }, signal);
    shown.sketch = await createImageBitmap(await sketch.blob());
    const { image } = source;
    const [x, y, side] = response.headers.get("X-Faceturn-Crop")?.split(",").map(Number) ?? [];
    const box = side ? [x, y, side, side] : [0, 0, image.naturalWidth, image.naturalHeight];
    shown.before = { image, box };
  }
  return { blob, shown };
}

function report(latest, status) {
  result = latest;
  const words = result ? curlWords(result.route, result.fields, result.name) : [];
  const spans = words.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
  $("#curl").replaceChildren(...spans.flatMap((span) => [" ", span]).slice(1));
  $("#status").textContent = status;
  $("#result").ariaBusy = false;
  $("#result").classList.toggle("failed", !result);
  $("#download").disabled = $("#reuse").disabled = $("#copy").disabled = !result;
}

async function connect() {
  try {
    options.describeService(await (await call("models")).json());
  } catch (problem) {
    showProblem(problem, "result");
    return false;
  }
  $("#unlock").hidden = true;
  if (driver.file) driver.load(driver.file);
  if (source.file) source.load(source.file);
  else source.loadExample("grace_hopper.jpg");
  return true;
}

$("#unlock").onsubmit = async (event) => {
  event.preventDefault();
  setKey($("#key").value);
  $("#key-error").textContent = (await connect()) ? "" : "The service did not accept this key.";
};

$("#options").oninput = ({ target }) => {
  if (options.AXES.includes(target.id)) options.setAngle(target.id, target.value);
  if (target.type === "range") update({ isDragging: true });
};
$("#options").onchange = $("#modes").onchange = () => update();
$("#reset-pose").onclick = () => {
  options.resetPose();
  update();
};

$("#stage").onpointerdown = (down) => {
  const area = $("#stage");
  const { left, width } = area.getBoundingClientRect();
  const [yaw, pitch] = [$("#yaw").valueAsNumber, $("#pitch").valueAsNumber];
  area.setPointerCapture(down.pointerId);
  area.onlostpointercapture = () => (area.onpointermove = null);
  area.onpointermove = ({ x, y }) => {
    if (options.currentRoute() === "frontalize") stage.setWipe((100 * (x - left)) / width);
    if (options.currentRoute() !== "reenact") return;
    options.setAngle("yaw", yaw + (DEGREES_ACROSS_THE_STAGE * (x - down.x)) / width);
    options.setAngle("pitch", pitch - (DEGREES_ACROSS_THE_STAGE * (y - down.y)) / width);
    update({ isDragging: true });
  };
};

$("#reuse").onclick = () => source.load(new File([result.blob], result.name));

$("#download").onclick = async () => {
  const { route, fields, blob, name } = result;
  try {
    const href = URL.createObjectURL(blob ?? (await (await call(route, fields)).blob()));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
  } catch (problem) {
    showProblem(problem, "result");
  }
};

$("#copy").onclick = () => {
  // navigator.clipboard is missing from a page that comes over plain HTTP from another machine.
  getSelection().selectAllChildren($("#curl"));
  document.execCommand("copy");
  $("#copy").textContent = "Copied";
  setTimeout(() => ($("#copy").textContent = "Copy"), 1500);
};

/** A photo goes to the driver if that is where it was dropped or pasted, else to the source. */
function receive(event, [file, second]) {
  if (!file) return;
  event.preventDefault();
  const place = event.type === "paste" ? document.activeElement : event.target;
  const isDriver = driver.root.contains(place) || (event.type === "paste" && driver.root.matches(":hover"));
  (isDriver ? driver : source).load(file);
  if (second && !isDriver) driver.load(second);
}
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => receive(event, event.dataTransfer.files);
document.onpaste = (event) => receive(event, event.clipboardData.files);

update();
connect();
