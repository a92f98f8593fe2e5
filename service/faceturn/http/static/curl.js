// A request as a shell command.

import { state } from "./state.js";

/** The command's `words`, and the `files` that it reads, each with a `path` of its own. */
export function curlCommand(request, out) {
  const fields = { ...request.fields };
  const { source, driver } = fields;
  // Files from two folders may share a name.
  if (driver?.path === source.path && driver.id !== source.id) {
    fields.driver = { ...driver, path: `driver-${driver.path}`, origin: "page" };
  }
  const words = ["curl --fail", quoted(new URL(request.route, location.href).href)];
  // The key stays out of it, since such lines get pasted into chats and tickets.
  if (state.apiKey) words.push('-H "Authorization: Bearer $FACETURN_API_KEY"');
  for (const [name, value] of Object.entries(fields)) {
    words.push(`-F ${quoted(`${name}=${value.file ? `@${curlPath(value.path)}` : value}`)}`);
  }
  const files = driver && driver.id !== source.id ? [source, fields.driver] : [source];
  return { words: [...words, `-o ${out}`], files };
}

function curlPath(path) {
  if (path === "-") return "./-";
  return /[;,"\\]|^\s|\s$/.test(path) ? `"${path.replace(/["\\]/g, "\\$&")}"` : path;
}

function quoted(word) {
  return /^[\w@=:./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
