// The answers that the page shows. A view asks for what it needs each time that it is drawn, and those
// answers are kept fresh. One answer is kept for each method.
import {call} from "./api.js";

const REFRESH_MILLIS = 2000;
// A slow call is repeated less often, so that one page keeps the server busy for little of the time.
const REST_PER_CALL_TIME = 5;
const MAX_REST_MILLIS = 30_000;

/** @type {Map<string, Query<any>>} */
const queries = new Map();
/** @type {Set<Query<any>>} */
let inUse = new Set();
let onAnswer = () => {};

/** @param {Query<any>} entry */
async function send(entry) {
  entry.controller?.abort();
  const controller = entry.controller = new AbortController();
  const sent = entry.sent = performance.now();
  /** @type {Partial<Query<any>>} */
  const result = await call(entry.method, entry.request, controller).then(
    (value) => ({value, error: undefined, time: Date.now()}), (error) => ({error}));
  if (entry.controller !== controller) return;
  const rest = result.error?.code === "unreachable" ? REFRESH_MILLIS
    : Math.max(result.error ? REFRESH_MILLIS : entry.every, Math.min(REST_PER_CALL_TIME * (performance.now() - sent), MAX_REST_MILLIS));
  Object.assign(entry, result, {controller: undefined, isCurrent: true, due: performance.now() + rest});
  // What has been deleted or forbidden is no longer shown. Through an outage the last answer is.
  if (["not_found", "permission_denied", "data_loss"].includes(entry.error?.code ?? "")) entry.value = undefined;
  onAnswer();
}

/**
 * Until a changed request is answered, the earlier answer on the same experiment stands in.
 * @template {keyof Answers} Method
 * @param {Method} method
 * @param {Record<string, unknown>} request
 * @param {{every?: number, version?: unknown}} [options] A new `version` calls for a new answer at once.
 * @returns {Query<Answers[Method]>}
 */
export function query(method, request, {every = REFRESH_MILLIS, version} = {}) {
  const key = JSON.stringify([request, version]);
  const subject = request.name ?? request.experiment;
  let entry = queries.get(method);
  if (!entry || entry.subject !== subject) {
    entry?.controller?.abort();
    queries.set(method, entry = {method, request, subject, key: "", every, isCurrent: false, sent: 0, due: 0, time: 0});
  }
  entry.every = every;
  inUse.add(entry);
  if (entry.key !== key) send(Object.assign(entry, {key, request, isCurrent: false}));
  return entry;
}

/**
 * Calls `draw`, and from then on refreshes just the queries that it made, which it returns.
 * @param {() => void} draw
 */
export function track(draw) {
  inUse = new Set();
  draw();
  return [...inUse];
}

export const refreshAll = () => inUse.forEach(send);

export function forgetAll() {
  for (const entry of queries.values()) entry.controller?.abort();
  queries.clear();
}

/** @param {() => void} redraw It is called after each answer, and while one is awaited. */
export function startRefreshing(redraw) {
  onAnswer = redraw;
  setInterval(() => {
    if (document.hidden) return;
    for (const entry of inUse) {
      if (!entry.controller && performance.now() >= entry.due) send(entry);
    }
    if ([...inUse].some((entry) => entry.controller && performance.now() - entry.sent > REFRESH_MILLIS)) redraw();
  }, 500);
}
