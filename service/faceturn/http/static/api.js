// Calls to the service. A request is a route and its fields, of which some are files.

let key = sessionStorage.getItem("key") ?? "";

export class Problem extends Error {
  constructor({ detail, code, field }) {
    super(detail);
    Object.assign(this, { code, field });
  }
}

export function setKey(value) {
  key = value.trim();
  sessionStorage.setItem("key", key);
}

/** A GET without fields, else a POST. Throws a Problem, or the signal's reason. */
export async function call(route, fields, signal) {
  const options = { signal, headers: key ? { Authorization: `Bearer ${key}` } : {} };
  if (fields) {
    Object.assign(options, { method: "POST", body: new FormData() });
    for (const [name, value] of Object.entries(fields)) options.body.append(name, value);
  }
  let response;
  try {
    response = await fetch(route, options);
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ detail: "The service cannot be reached. Check that it is running." });
  }
  if (response.ok) return response;
  // A proxy's error is not a problem document.
  const detail = `The service answered ${response.status}. Try again.`;
  throw new Problem(await response.json().catch(() => ({ detail })));
}

export function fileName(route, { format }, type) {
  const suffix = format || type.split("/")[1];
  return `${route}.${{ jpeg: "jpg", strip: "png" }[suffix] ?? suffix}`;
}

/** The key stays out of it, since such lines get pasted into chats and tickets. */
export function curlWords(route, fields, out) {
  const words = ["curl --fail", quoted(new URL(route, location.href).href)];
  if (key) words.push('-H "Authorization: Bearer $FACETURN_API_KEY"');
  for (const [name, value] of Object.entries(fields)) {
    const text = value instanceof File ? `@${curlName(value.name)}` : value;
    words.push(`-F ${quoted(`${name}=${text}`)}`);
  }
  return [...words, `-o ${out}`];
}

function curlName(name) {
  return /[;,"\\]|^\s|\s$/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;
}

function quoted(word) {
  return /^[\w@=:./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The service's zips are not compressed. */
export async function unzip(blob) {
  const bytes = new DataView(await blob.arrayBuffer());
  const files = [];
  for (let at = 0; bytes.getUint32(at) === 0x504b0304; ) {
    const start = at + 30 + bytes.getUint16(at + 26, true) + bytes.getUint16(at + 28, true);
    at = start + bytes.getUint32(at + 18, true);
    files.push(blob.slice(start, at));
  }
  return files;
}
