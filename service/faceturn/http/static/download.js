// Saving the request that was on show when Download was pressed, however long that takes.

import { call } from "./api.js";
import { Query } from "./query.js";
import { shown } from "./result.js";
import { change, state } from "./state.js";

const SAVED_MS = 2500;
const URL_LIFE_MS = 60_000;

/** For a file that is not the preview's own. It is kept, so saving it again draws nothing. */
const file = new Query();

export function followDownload(request, isWaiting) {
  if (state.saved && state.saved.key !== request?.key) change({ saved: null });
  const { saving } = state;
  if (saving && !saving.request && (request || !isWaiting)) return change({ saving: request && { request } });
  const wanted = saving?.request;
  if (!wanted) return file.current && file.key === request?.key ? undefined : file.want(null);
  const query = wanted.key === shown().key ? shown() : file;
  if (query === file) file.want(wanted.key, (signal) => call(wanted.route, wanted.fields, signal));
  if (query.isPending) return;
  const saved = { key: request?.key, problem: query === file ? file.problem : null };
  change({ saving: null, saved: query.current || saved.problem ? saved : null });
  if (!query.current) return;
  save(query.current.blob, wanted.fileName(query.current.blob.type));
  setTimeout(() => state.saved === saved && change({ saved: null }), SAVED_MS);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
}
