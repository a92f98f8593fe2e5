// All that the user has chosen. What is fetched and shown follows from it, in main.js.

export const AXES = ["yaw", "pitch", "roll"];

export const state = {
  /** The route in use. */
  mode: "reenact",
  /** For each slot, what `photos.choose` was given. */
  chosen: { source: null, driver: null, clip: null },
  /** For each slot, the index of a face that was clicked. */
  faces: {},
  /** The controls that were set, by their ids in fields.js. */
  values: {},
  /** The opening picture's values. They lie under `values`, and go with that picture's source. */
  opening: {},
  /** The angles not set since the driver was chosen. They yield to it, for as long as it is usable. */
  yielding: [],
  /** The share of a comparison that shows "before", from 0 to 100. */
  wipe: 50,
  /** A download that was asked for, as `{ request }`. The request is null until there is one. */
  saving: null,
  /** How the last download ended, as `{ key, problem }`, with the key that was then on show. */
  saved: null,
  apiKey: "",
  /** From the service's asking for a key until it takes one. */
  isLocked: false,
};

let listener = () => {};
let isDue = false;

/** Without changes, it tells of an answer that has come. */
export function change(changes = {}) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    listener();
  });
}

export function onChange(callback) {
  listener = callback;
}

export function setValues(values) {
  change({ values: { ...state.values, ...values }, yielding: state.yielding.filter((axis) => !(axis in values)) });
}

export function clearValues(ids) {
  change({ values: without(state.values, ids), opening: without(state.opening, ids) });
}

export function without(object, names) {
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
}
