// A photo that goes in: dropped, pasted, picked or an example, and the face chosen in it.

import { call, Problem } from "./api.js";
import { clearProblems, showProblem } from "./problems.js";

export class Slot {
  file = null;
  faces = [];
  index = 0;
  #loading = new AbortController();

  constructor(name, onChange) {
    Object.assign(this, { name, onChange, root: document.getElementById(name) });
    this.root.append(document.querySelector("#slot").content.cloneNode(true));
    this.image = this.#part(".photo img");
    const input = this.#part("input");
    input.onchange = () => {
      this.load(input.files[0]);
      input.value = "";
    };
    this.#part(".pick").onclick = () => input.click();
    this.#part(".well").onclick = () => this.file || input.click();
    this.#part(".remove").onclick = () => {
      this.load(null);
      this.#part(".pick").focus();
    };
    for (const button of this.root.querySelectorAll(".example")) {
      button.onclick = () => this.loadExample(button.dataset.file);
    }
    this.root.ondragover = () => this.root.classList.add("dropping");
    this.root.ondragleave = this.root.ondrop = () => this.root.classList.remove("dropping");
  }

  /** The chosen face, once the photo has been read and has one. */
  get face() {
    return this.faces[this.index];
  }

  async loadExample(name) {
    const signal = this.#restart();
    try {
      const response = await call(`static/examples/${name}`, null, signal);
      await this.load(new File([await response.blob()], name));
    } catch (problem) {
      showProblem(problem, this.name);
    }
  }

  async load(file) {
    const signal = this.#restart();
    Object.assign(this, { file, faces: [], index: 0 });
    clearProblems(this.name);
    this.#part(".remove").hidden = !file;
    this.#part(".note").textContent = file ? "Looking for faces…" : "";
    this.#part(".faces").replaceChildren();
    this.#showImage(false);
    this.onChange();
    if (!file) return;
    try {
      const isShown = await this.#display(file);
      const { faces } = await (await call("analyze", { source: file }, signal)).json();
      if (!faces.length) {
        throw new Problem({ detail: "No face was found. Use a photo with one in plain view." });
      }
      if (!isShown) await this.#displayThroughService(faces, signal);
      signal.throwIfAborted();
      this.faces = faces;
      this.#drawFaces();
      this.onChange();
    } catch (problem) {
      if (signal.aborted) return;
      this.#part(".note").textContent = "";
      // /analyze calls every photo the source.
      showProblem({ code: problem.code, field: this.name, message: problem.message.replace(/^source/, "This file") }, this.name);
    }
  }

  #restart() {
    this.#loading.abort();
    this.#loading = new AbortController();
    return this.#loading.signal;
  }

  async #display(blob) {
    URL.revokeObjectURL(this.image.src);
    this.image.src = URL.createObjectURL(blob);
    this.image.alt = this.file.name;
    const isShown = await this.image.decode().then(() => true, () => false);
    this.#showImage(isShown);
    return isShown;
  }

  /** Most browsers cannot show HEIC or TIFF. A head turned to its own yaw is the photo itself. */
  async #displayThroughService(faces, signal) {
    const face = Math.max(0, faces.findIndex((each) => each.landmarks));
    const fields = { source: this.file, face, yaw: faces[face].yaw ?? 0, output: "photo" };
    await this.#display(await (await call("reenact", fields, signal)).blob());
  }

  #showImage(isShown) {
    this.#part(".photo").hidden = !isShown;
    this.#part(".hint").hidden = isShown;
  }

  #drawFaces() {
    const count = this.faces.length;
    this.#part(".note").textContent = count > 1 ? `${count} faces. Choose one in the photo.` : "";
    if (count < 2) return;
    const { naturalWidth: width, naturalHeight: height } = this.image;
    const buttons = this.faces.map(({ box: [x0, y0, x1, y1] }, index) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.ariaLabel = `Face ${index + 1} of ${count}`;
      button.ariaPressed = index === this.index;
      Object.assign(button.style, {
        left: `${(100 * x0) / width}%`,
        top: `${(100 * y0) / height}%`,
        width: `${(100 * (x1 - x0)) / width}%`,
        height: `${(100 * (y1 - y0)) / height}%`,
      });
      button.onclick = () => {
        this.index = index;
        for (const each of buttons) each.ariaPressed = each === button;
        this.onChange();
      };
      return button;
    });
    this.#part(".faces").replaceChildren(...buttons);
  }

  #part(selector) {
    return this.root.querySelector(selector);
  }
}
