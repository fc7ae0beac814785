// Resumes a session from the study's link, without exposing it to the computer's next user.
import { main } from "./page.js";
import { loadItem, loadTabItem, removeItem, removeTabItem, saveItem, saveTabItem } from "./storage.js";

const { address: participantUrl, resumeKey, study } = main.dataset;
const resumeNotice = document.getElementById("resume");

export function setUpResumption() {
  if ("shared" in main.dataset) return;
  if (resumeKey) resumeByRecruiterId(`participant:${resumeKey}`);
  else if (participantUrl) rememberSession(`session:${study}`);
  else showResumeLink(loadTabItem(`session:${study}`) ?? loadItem(`session:${study}`));
}

// The server gives the key only on a participant's own pages, and to a link with their recruiter's id.
function resumeByRecruiterId(key) {
  if (participantUrl && !("guest" in main.dataset)) return saveItem(key, participantUrl);
  const storedUrl = loadItem(key);
  if (!storedUrl) return;
  if (resumeNotice?.dataset.path) showResumeLink(storedUrl + resumeNotice.dataset.path);
  else location.replace(storedUrl);
}

function rememberSession(key) {
  if ("finished" in main.dataset) {
    removeTabItem(key);
    if (loadItem(key) === participantUrl) removeItem(key);
    return;
  }
  saveTabItem(key, participantUrl);
  const checkbox = document.getElementById("remember");
  if (!checkbox) return;
  checkbox.checked = loadItem(key) === participantUrl;
  checkbox.addEventListener("change", (event) => {
    event.stopPropagation(); // It is a preference, not an answer.
    if (checkbox.checked) saveItem(key, participantUrl);
    else removeItem(key);
  });
  checkbox.closest("p").hidden = false;
}

function showResumeLink(href) {
  if (!resumeNotice || !href) return;
  resumeNotice.querySelector("a").href = href;
  resumeNotice.hidden = false;
}
