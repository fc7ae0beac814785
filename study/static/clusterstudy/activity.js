// Logs the participant's activity on a page as events.
import { isQueueDurable, logEvent, sendNewestEvents } from "./events.js";
import { form, getControlValue } from "./page.js";

const DEBOUNCE_MS = 300;

export function trackActivity() {
  const navigation = performance.getEntriesByType("navigation")[0]?.type;
  logEvent("page_opened", { navigation, visible: !document.hidden, utc_offset_minutes: -new Date().getTimezoneOffset() });
  logViewport();
  trackVisibility();
  trackControls();
  debounceEvent("resize", logViewport);
  debounceEvent("scroll", () => logEvent("scroll", { top: Math.round(scrollY), page_height: document.documentElement.scrollHeight }));
}

function logViewport() {
  logEvent("viewport", { width: innerWidth, height: innerHeight, pixel_ratio: devicePixelRatio });
}

function debounceEvent(type, callback) {
  let timer = null;
  const flush = () => {
    if (timer === null) return;
    clearTimeout(timer);
    timer = null;
    callback();
  };
  addEventListener(type, () => {
    clearTimeout(timer);
    timer = setTimeout(flush, DEBOUNCE_MS);
  });
  form.addEventListener("submit", flush);
}

// A dwell event closes each visible interval, since a phone may discard a hidden page without warning.
function trackVisibility() {
  let visibleSince = document.hidden ? null : performance.now();
  const logDwell = () => {
    if (visibleSince !== null) logEvent("dwell", { visible_ms: Math.round(performance.now() - visibleSince) });
    visibleSince = null;
  };
  let hasLeft = false;
  addEventListener("focus", () => logEvent("focus", { focused: true }));
  addEventListener("blur", () => logEvent("focus", { focused: false }));
  document.addEventListener("visibilitychange", () => {
    if (hasLeft) return;
    logEvent("visibility", { visible: !document.hidden });
    logDwell();
    if (document.hidden) sendNewestEvents();
    else visibleSince = performance.now();
  });
  const logDeparture = () => {
    if (hasLeft) return;
    hasLeft = true;
    logDwell();
    logEvent("page_left");
  };
  // Without storage, whatever is logged as the page closes could not be sent a second time.
  form.addEventListener("answered", () => isQueueDurable() || logDeparture());
  addEventListener("pagehide", () => {
    logDeparture();
    // The form is inert from its submission until the next page loads, which then sends the queue.
    if (!form.inert || !isQueueDurable()) sendNewestEvents();
  });
}

function trackControls() {
  const previousValues = Object.fromEntries(new FormData(form));
  let lastMethod = "pointer";
  addEventListener("keydown", () => (lastMethod = "keyboard"), true);
  addEventListener("pointerdown", () => (lastMethod = "pointer"), true);
  form.addEventListener("change", ({ target, detail }) => {
    const field = target.name;
    const value = getControlValue(target);
    if (!field) return;
    // Text that is never submitted is private, so only its length is logged.
    if (target.matches("textarea, [type=text]")) return logEvent("text_changed", { field, length: value.length });
    const type = target.closest("[data-log]")?.dataset.log ?? "choice_changed";
    logEvent(type, { field, value, previous: previousValues[field] ?? "", method: detail?.method ?? lastMethod });
    previousValues[field] = value;
  });
}
