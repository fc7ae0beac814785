// The countdown timer and query refinement. The server enforces the time limit, and appends checked phrases itself.
import { form, main } from "./page.js";

export function enableBrowsing() {
  const timer = main.querySelector("[role=timer]");
  if (timer) startCountdown(timer);
  for (const checkbox of main.querySelectorAll("[data-phrase]")) syncPhraseCheckbox(checkbox, form.elements.query);
}

function startCountdown(timer) {
  const deadline = Date.now() + 1000 * Number(timer.dataset.seconds);
  const intervalId = setInterval(() => {
    const remainingSeconds = Math.max(0, Math.ceil((deadline - Date.now()) / 1000));
    timer.textContent = `${Math.floor(remainingSeconds / 60)}:${String(remainingSeconds % 60).padStart(2, "0")}`;
    if (remainingSeconds) return;
    clearInterval(intervalId);
    location.reload();
  }, 250);
}

function syncPhraseCheckbox(checkbox, queryInput) {
  const quotedPhrase = `"${checkbox.dataset.phrase}"`;
  const updateQuery = () => {
    if (checkbox.checked === queryInput.value.includes(quotedPhrase)) return;
    const queryWithoutPhrase = queryInput.value.replace(` ${quotedPhrase}`, "").replace(quotedPhrase, "");
    queryInput.value = checkbox.checked ? `${queryWithoutPhrase} ${quotedPhrase}` : queryWithoutPhrase;
  };
  if (checkbox.checked) updateQuery();
  checkbox.addEventListener("change", updateQuery);
  queryInput.addEventListener("input", () => (checkbox.checked = queryInput.value.includes(quotedPhrase)));
}
