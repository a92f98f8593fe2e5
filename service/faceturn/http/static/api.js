// Calls to the service.

import { state } from "./state.js";

const GET_TIMEOUT_MS = 20_000;
const CODES_OF_A_PROXY = { 413: "proxy_limit", 429: "overloaded", 502: "unreachable", 503: "unreachable", 504: "unreachable" };

/** `code` is the service's, or one of the page's own in messages.js. */
export class Problem extends Error {
  constructor({ code, detail = "", field }) {
    super(detail);
    Object.assign(this, { code, field });
    /** The same request may yet succeed. */
    this.isTransient = ["unreachable", "overloaded", "unauthorized"].includes(code);
  }
}

/**
 * A GET without fields, else a POST, in which a photo stands for its `file`.
 * Gives the whole answer as `{ blob, headers }`, or throws a Problem.
 */
export async function call(path, fields, signal) {
  const options = { signal, headers: authorization() };
  if (fields) {
    Object.assign(options, { method: "POST", body: new FormData() });
    for (const [name, value] of Object.entries(fields)) options.body.append(name, value.file ?? value);
  } else {
    options.signal = AbortSignal.any([signal, AbortSignal.timeout(GET_TIMEOUT_MS)]);
  }
  let response, blob;
  try {
    response = await fetch(path, options);
    blob = await response.blob();
  } catch {
    throw new Problem({ code: "unreachable" });
  }
  if (response.ok) return { blob, headers: response.headers };
  if (blob.type.startsWith("application/problem+json")) throw new Problem(await json({ blob }));
  const detail = `The service answered with status ${response.status}.`;
  throw new Problem({ code: CODES_OF_A_PROXY[response.status] ?? "internal", detail });
}

export async function json({ blob }) {
  return JSON.parse(await blob.text());
}

/** A header holds bytes, and the service reads a key's as UTF-8. */
function authorization() {
  const bytes = String.fromCharCode(...new TextEncoder().encode(state.apiKey));
  return bytes ? { Authorization: `Bearer ${bytes}` } : {};
}
