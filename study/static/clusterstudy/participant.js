// Entry point of the participant pages. All of it is progressive enhancement: every step works without scripts.
import { trackActivity } from "./activity.js";
import { enableBrowsing } from "./browsing.js";
import { enableDraftStorage } from "./draft.js";
import { flushEvents, restoreVolatileEvents } from "./events.js";
import { enableAutosave, enableShortcuts } from "./judging.js";
import { guardNavigation, setInitialFocus } from "./navigation.js";
import { form, main } from "./page.js";
import { enableQuestions } from "./questions.js";
import { enableRankingBoard } from "./ranking.js";
import { setUpResumption } from "./resumption.js";
import { submitWithRetry } from "./sending.js";
import { eraseParticipantData } from "./storage.js";

if (main.dataset.forget) eraseParticipantData(main.dataset.forget);
if (main.dataset.address) restoreVolatileEvents();
setUpResumption();
guardNavigation();
setInitialFocus();
if (main.querySelector(".retrying")) submitWithRetry();

// The first page has no participant URL, so nothing is logged before consent.
if (main.dataset.address && main.dataset.step === "done") flushEvents(); // No later page would send them.
if (main.dataset.address && main.dataset.page) {
  enableDraftStorage();
  trackActivity();
  if (main.querySelector(".board")) enableRankingBoard();
  if (main.querySelector(".judging")) enableShortcuts();
  if (main.querySelector("[data-autosave]")) enableAutosave();
  if (main.dataset.step === "questionnaire") enableQuestions();
  if (main.dataset.step === "browse") enableBrowsing();
  if (main.dataset.step === "query") enableSuggestions();
}
main.dataset.ready = "";

function enableSuggestions() {
  const queryInput = form.elements.query;
  for (const item of main.querySelectorAll(".suggestions li")) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "quiet" });
    button.append(item.textContent);
    item.replaceChildren(button);
    button.addEventListener("click", () => {
      queryInput.value = button.textContent;
      queryInput.dispatchEvent(new Event("input", { bubbles: true }));
      queryInput.focus();
    });
  }
}
