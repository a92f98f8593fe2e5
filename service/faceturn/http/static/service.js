// What the service offers, and the way back to it after an outage or with a new key.

import { call, json } from "./api.js";
import { Query } from "./query.js";
import { change, state } from "./state.js";

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 4000;

/** The answer of GET /models. */
export const service = new Query();

const checked = new WeakSet();
let isRecovering = false;
let wait = FIRST_WAIT_MS;

export function useKey(text) {
  const apiKey = text.replace(/\p{Cc}/gu, "").trim();
  if (apiKey === state.apiKey) service.restart();
  change({ apiKey });
  withStorage((storage) => storage.setItem("key", apiKey));
}

export function recallKey() {
  withStorage((storage) => change({ apiKey: storage.getItem("key") ?? "" }));
}

export function followService() {
  service.want(state.apiKey, describe, "service");
  const problems = Query.all.map((query) => query.problem).filter(Boolean);
  // A service that came back unnoticed may have other models.
  const refusal = problems.find(({ code }) => ["invalid_parameter", "pose_out_of_range"].includes(code));
  if (refusal && !checked.has(refusal)) {
    checked.add(refusal);
    service.reload();
  }
  if (!Query.all.some((query) => query.isPending) && !service.problem) wait = FIRST_WAIT_MS;
  const needsUser = service.problem?.code === "unauthorized";
  if (!needsUser && (service.problem || problems.some(({ isTransient }) => isTransient))) recover();
}

/** The problem that the page is waiting out, if there is one. */
export function outage() {
  const problems = Query.all.map((query) => query.problem);
  return service.problem ?? problems.find((problem) => problem?.isTransient);
}

async function describe(signal) {
  try {
    const answer = await json(await call("models", null, signal));
    change({ isLocked: false });
    return answer;
  } catch (problem) {
    if (problem.code === "unauthorized") change({ isLocked: true });
    throw problem;
  }
}

/** It asks for /models until that answers, so that no photo is sent in vain. */
async function recover() {
  if (isRecovering) return;
  isRecovering = true;
  await new Promise((resolve) => setTimeout(resolve, wait));
  wait = Math.min(1.5 * wait, LONGEST_WAIT_MS);
  await service.reload();
  if (!service.problem) for (const query of Query.all) query.retry();
  isRecovering = false;
  change();
}

function withStorage(use) {
  try {
    use(sessionStorage);
  } catch {
    // Where the browser forbids storage, the key lasts until a reload.
  }
}
