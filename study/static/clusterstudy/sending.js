// Retries a form submission until the server acknowledges it, so that an outage shows a notice and not the browser's error page.
import { encodeVolatileEvents, flushIfNeeded } from "./events.js";
import { form, main } from "./page.js";

const RETRY_DELAY_MS = 2000;
const MAX_SERVER_ERRORS = 3; // A repeated 500 is a bug, which retrying will not fix.
const UNLOCK_DELAY_MS = 10000; // The participant may cancel the next page's load.
const RETRY_NOTICE_DELAY_MS = 4000;
const TIMEOUT_MS = 60000;
const actionUrl = form?.getAttribute("action"); // `form.action` is a button.

/** Resolve to the next page's URL, or to null if the server must render a page for this submission. */
export async function postWithRetry(body, onRetry) {
  for (let serverErrorCount = 0; ; ) {
    const options = { method: "POST", headers: { Accept: "application/json" }, body, signal: AbortSignal.timeout?.(TIMEOUT_MS) };
    const response = await fetch(actionUrl, options).catch(() => null);
    // Only our own reply counts: a captive portal also answers 200.
    const reply = await response?.json().catch(() => null);
    if (reply && "next" in reply) return reply.next;
    if (response?.status >= 400 && response.status < 500) return null;
    if (response?.status === 500 && ++serverErrorCount === MAX_SERVER_ERRORS) return null;
    onRetry();
    // Jitter, so that clients do not all retry at once after an outage.
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS * (0.5 + Math.random())));
  }
}

export function submitWithRetry() {
  // A browser without SubmitEvent or inert submits the form natively.
  if (!window.SubmitEvent || !("inert" in form)) return;
  const notice = main.querySelector(".retrying");
  const showNotice = () => (notice.textContent ||= notice.dataset.text);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.inert || event.submitter?.formMethod === "dialog") return;
    form.inert = true; // A change could no longer be stored, since this form may have arrived already.
    const button = event.submitter?.name ? { name: event.submitter.name, value: event.submitter.value } : null;
    // CRLF as in a native submission, so that the server recognises the two as duplicates.
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, value.replace(/\r?\n/g, "\r\n")]));
    if (button) body.append(button.name, button.value);
    const noticeTimer = setTimeout(showNotice, RETRY_NOTICE_DELAY_MS);
    const nextUrl = await postWithRetry(body, showNotice);
    clearTimeout(noticeTimer);
    form.dispatchEvent(new Event("answered"));
    await flushIfNeeded();
    const fragment = encodeVolatileEvents();
    setTimeout(() => (form.inert = false), UNLOCK_DELAY_MS);
    if (nextUrl) {
      // With a distinct URL, the page opens scrolled to the top and gets a history entry.
      location.assign((nextUrl.includes("?") ? nextUrl : `${nextUrl}?after=${main.dataset.page}`) + fragment);
    } else {
      const submitterInput = Object.assign(document.createElement("input"), { type: "hidden", ...button });
      form.append(submitterInput);
      form.setAttribute("action", actionUrl + fragment);
      form.submit();
      submitterInput.remove();
    }
  });
}
