// Something that is fetched, kept in step with what the state asks for.

import { change } from "./state.js";

const QUIET_MS = 400;
const MOST_RETRIES = 4;

export class Query {
  static all = [];

  /** What is wanted, or null. */
  key = null;
  /** The latest answer about the same subject, which may be behind `key`. It may have `close`. */
  value = null;
  /** Why `key` has no answer. */
  problem = null;
  #subject = null;
  #valueKey = null;
  #load;
  #running = null;
  #timer;
  #retries = 0;

  constructor() {
    Query.all.push(this);
  }

  /** The answer to `key` itself. */
  get current() {
    return this.#valueKey === this.key ? this.value : null;
  }

  get isPending() {
    return this.key !== null && !this.current && (!this.problem || this.problem.isTransient);
  }

  /**
   * A new subject cancels the load in flight. A new key lets it finish while changes keep coming,
   * or a drag or a held key would cancel every load and show nothing.
   */
  want(key, load, subject = key) {
    if (subject !== this.#subject) {
      this.#stop();
      this.#hold(null, null);
    } else if (key === this.key) {
      return;
    }
    Object.assign(this, { key, problem: null });
    [this.#subject, this.#load, this.#retries] = [subject, load, 0];
    clearTimeout(this.#timer);
    if (key === null || this.current) this.#stop();
    else if (this.#running) this.#timer = setTimeout(() => this.reload(), QUIET_MS);
    else this.reload();
  }

  /** For when the service answers again. What keeps failing even so is left to the user. */
  retry() {
    const { problem } = this;
    if (!problem?.isTransient) return;
    if (problem.code === "overloaded" || ++this.#retries <= MOST_RETRIES) return this.restart();
    problem.isTransient = false;
    this.#hold(null, null);
  }

  restart() {
    this.problem = null;
    this.reload();
    change();
  }

  /** The problem and the value stay until the answer comes. */
  async reload() {
    this.#stop();
    const { key } = this;
    const { signal } = (this.#running = new AbortController());
    let [value, problem] = [null, null];
    try {
      value = await this.#load(signal);
    } catch (error) {
      problem = error;
    }
    if (signal.aborted) return value?.close?.();
    this.#running = null;
    if (!problem?.isTransient) this.#hold(value, key);
    if (key === this.key) this.problem = problem;
    else this.reload();
    change();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#running?.abort();
    this.#running = null;
  }

  #hold(value, key) {
    this.value?.close?.();
    this.value = value;
    this.#valueKey = key;
  }
}
