// Events are queued in storage until the server acknowledges them. Their ids let it drop duplicates.
import { main } from "./page.js";
import { eraseParticipantData, isDurable, getKeysWithPrefix, loadItem, removeItem, saveItem } from "./storage.js";

const BATCH_SIZE = 100; // A request that outlives its page may carry only 64 KB.
const MAX_DEFERRED_EVENTS = 25;
const FLUSH_DELAY_MS = 2000;
const FLUSH_TIMEOUT_MS = 3000;
const FRAGMENT_PREFIX = "#events=";
const queuePrefix = `${main.dataset.address}event:`;
let eventCount = 0;
let flushTimer = null;
let hasVolatileEvents = false;

export function logEvent(type, data = {}) {
  // crypto.randomUUID is missing on plain http, which a laboratory network may well use.
  const id = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  enqueueEvent({ id, type, page: main.dataset.page, time: new Date().toISOString(), elapsed_ms: Math.round(performance.now()), data });
}

function enqueueEvent(event) {
  // A key for each event, so that two tabs never overwrite each other's. The keys sort in order of time.
  const key = `${queuePrefix}${Math.round(performance.timeOrigin)}:${String(eventCount++).padStart(7, "0")}:${event.id}`;
  saveItem(key, event);
  hasVolatileEvents ||= !isDurable(key);
  scheduleFlush();
}

function scheduleFlush() {
  flushTimer ??= setTimeout(() => {
    flushTimer = null;
    flushEvents();
  }, FLUSH_DELAY_MS);
}

const getQueuedKeys = () => getKeysWithPrefix(queuePrefix);

/** Resolve to whether the server acknowledged the events. */
async function sendBatch(keys, keepalive = false) {
  if (!keys.length) return false;
  const body = JSON.stringify(keys.map(loadItem).filter(Boolean));
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive };
  const response = await fetch(`${main.dataset.address}events/`, options).catch(() => null);
  if (response?.status === 410) eraseParticipantData(main.dataset.address);
  // Only our own reply counts: a captive portal also answers 200.
  const reply = await response?.json().catch(() => null);
  if (reply?.rejected === undefined) return false;
  keys.forEach(removeItem);
  return true;
}

export async function flushEvents() {
  while (await sendBatch(getQueuedKeys().slice(0, BATCH_SIZE)));
  if (getQueuedKeys().length) scheduleFlush();
}

/** For a page that may be closing. It will see no acknowledgement, so the newest events take precedence. */
export function sendNewestEvents() {
  sendBatch(getQueuedKeys().slice(-BATCH_SIZE), true);
}

export const isQueueDurable = () => !hasVolatileEvents;

/** Call this before a navigation, while an acknowledgement can still arrive. A short queue waits for the next page. */
export async function flushIfNeeded() {
  if (getQueuedKeys().length <= MAX_DEFERRED_EVENTS && isQueueDurable()) return;
  await Promise.race([flushEvents(), new Promise((resolve) => setTimeout(resolve, FLUSH_TIMEOUT_MS))]);
}

/** Without storage, unsent events reach the next page in its URL's fragment, which is never sent to a server. */
export function encodeVolatileEvents() {
  const events = getQueuedKeys().filter((key) => !isDurable(key)).map(loadItem);
  return events.length ? FRAGMENT_PREFIX + encodeURIComponent(JSON.stringify(events)) : "";
}

export function restoreVolatileEvents() {
  if (!location.hash.startsWith(FRAGMENT_PREFIX)) return;
  try {
    JSON.parse(decodeURIComponent(location.hash.slice(FRAGMENT_PREFIX.length))).forEach(enqueueEvent);
  } catch {
    // The fragment was edited or truncated. The page must still work.
  }
}
