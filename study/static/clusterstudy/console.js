// Progressive enhancements for the console: live refresh, replayed answers, and links to error lines.
import { fillForm } from "./fill.js";

const liveRegion = document.querySelector("[data-refresh]");
if (liveRegion) setTimeout(refreshLiveRegion, liveRegion.dataset.refresh);

async function refreshLiveRegion() {
  const isPaused = document.hidden || document.getElementById("live")?.checked === false || liveRegion.contains(document.activeElement);
  const html = isPaused ? null : await fetch(location.href).then((response) => response.text()).catch(() => null);
  if (html) {
    const newRegion = new DOMParser().parseFromString(html, "text/html").querySelector("[data-refresh]");
    if (!newRegion) return location.reload();
    liveRegion.replaceChildren(...newRegion.childNodes);
  }
  setTimeout(refreshLiveRegion, liveRegion.dataset.refresh);
}

const replayFrame = document.querySelector("iframe.screen");
if (replayFrame) {
  const showAnswers = () => {
    const form = replayFrame.contentDocument.querySelector("main form");
    if (form) fillForm(form, JSON.parse(document.getElementById("entered").textContent));
  };
  replayFrame.addEventListener("load", showAnswers);
  showAnswers();
  const currentLink = document.querySelector(".timeline [aria-current]");
  currentLink.closest(".timeline").scrollTop = currentLink.offsetTop - 150;
}

// Each validation error gets a button that selects its line in the editor.
const editor = document.querySelector("textarea.code");
for (const errorItem of editor ? document.querySelectorAll(".validation-errors li") : []) {
  const line = Number(errorItem.textContent.match(/line (\d+)/)?.[1]);
  if (!line) continue;
  const button = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Show" });
  errorItem.append(" ", button);
  button.addEventListener("click", () => {
    const lines = editor.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    editor.focus();
    editor.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    editor.scrollTop = ((line - 5) * editor.scrollHeight) / lines.length;
  });
}
