// Keyboard shortcuts for judging one document per page, and autosave for judging a list.
import { getUnsavedValues, markSaved } from "./draft.js";
import { form, isShortcutKey, main, selectRadio } from "./page.js";
import { postWithRetry } from "./sending.js";
import { loadItem, saveItem } from "./storage.js";

const SUBMIT_LOCK_MS = 15000;

export function enableShortcuts() {
  const toggle = main.querySelector(".shortcuts input");
  toggle.checked = loadItem("shortcuts") ?? true;
  toggle.addEventListener("change", (event) => {
    event.stopPropagation(); // It is a preference, not an answer.
    saveItem("shortcuts", toggle.checked);
  });
  toggle.closest("label").hidden = false;

  // A key that is pressed while the next document loads must not change this one's judgement.
  let submittedAt = -Infinity;
  form.addEventListener("submit", () => (submittedAt = performance.now()));
  addEventListener("keydown", (event) => {
    if (!toggle.checked || !isShortcutKey(event) || performance.now() - submittedAt < SUBMIT_LOCK_MS) return;
    // A non-Latin keyboard layout falls back to the physical key.
    const key = (/^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
    if (key === "b") form.querySelector("[value=back]").click();
    const radio = [...form.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key);
    if (!radio) return;
    selectRadio(radio.name, radio.value, "shortcut");
    form.querySelector("[value=next]").click();
  });
}

export function enableAutosave() {
  const saveStatus = document.getElementById("saving");
  const progressLabel = document.getElementById("judged");
  const progress = document.getElementById("progress");
  let isSaving = false;

  // One request at a time, so that an earlier judgement cannot overtake the one that replaced it.
  async function saveChanges() {
    progress.value = progress.max - [...form.querySelectorAll(".verdict")].filter((group) => !group.querySelector(":checked")).length;
    progressLabel.textContent = progressLabel.dataset.text.replace("{judged}", progress.value);
    if (isSaving) return;
    isSaving = true;
    for (let values = getUnsavedValues(); Object.keys(values).length; values = getUnsavedValues()) {
      const fields = { ...values, step: main.dataset.page, action: "save" };
      const nextUrl = await postWithRetry(new URLSearchParams(fields), () => (saveStatus.textContent = saveStatus.dataset.retrying));
      if (!nextUrl?.endsWith("judgements_saved")) return location.reload(); // The session has advanced in another tab.
      saveStatus.textContent = saveStatus.dataset.saved;
      recordStoredValues(values);
    }
    isSaving = false;
  }
  form.querySelector("[value=save]").hidden = true;
  form.addEventListener("change", ({ target }) => {
    form.elements[`stored-${target.name}`].value = ""; // Unknown, until the server has answered.
    saveChanges();
  });
  saveChanges();
}

function recordStoredValues(values) {
  markSaved(values);
  for (const [name, value] of Object.entries(values)) {
    if (!(name in getUnsavedValues())) form.elements[`stored-${name}`].value = value;
  }
}
