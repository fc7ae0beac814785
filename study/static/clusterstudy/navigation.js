// Handles Back, reload and double clicks. The server is idempotent under all three; this avoids confusing pages.
import { form, main } from "./page.js";

export function guardNavigation() {
  // Makes a reload ask for the current step, instead of sending the last form again.
  history.replaceState(history.state, "", main.dataset.address ?? location.href);
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  if (form?.elements.entry) resumeIfEnrolled();
  // The second half of a double click can land on the next page's button.
  form?.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
}

/** Focus the page's new content, so that screen readers and the Tab key start there. */
export function setInitialFocus() {
  if (main.querySelector("[autofocus]") || document.activeElement !== document.body) return;
  const selectors = [".notice[role=status]", ".familiar ~ form .document-title, [data-step=browse] .document-title", "h1"];
  const target = selectors.map((selector) => main.querySelector(selector)).find(Boolean);
  target.tabIndex = -1;
  target.classList.add("landing");
  target.focus({ preventScroll: true });
}

// Going back to the first page must not enrol a second participant. The old enrolment token resumes the first.
async function resumeIfEnrolled() {
  const tokenInput = form.elements.entry;
  form.addEventListener("submit", () => history.replaceState({ entry: tokenInput.value }, ""));
  if (!history.state?.entry || performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  tokenInput.value = history.state.entry;
  const response = await fetch(location.href, { method: "POST", body: new URLSearchParams({ entry: tokenInput.value }) });
  if (response.redirected) location.replace(response.url);
}
