// Conditional questions and "Other" text inputs. The server evaluates the conditions independently.
import { form, selectRadio } from "./page.js";
import { enableSlider } from "./slider.js";

export function enableQuestions() {
  form.querySelectorAll("[type=range]").forEach(enableSlider);
  form.querySelectorAll("[data-type=single_choice] .other input").forEach(linkOtherInput);
  form.querySelectorAll("[data-shown-by] .only-if").forEach((hint) => (hint.hidden = true));
  form.addEventListener("input", updateVisibility);
  form.addEventListener("change", updateVisibility);
  updateVisibility();
}

// The patterns come from the server, which applies them in surveys.questions.base.matches_pattern.
function updateVisibility() {
  const values = new FormData(form);
  const matchesPattern = (pattern) => Object.entries(pattern).every(([name, expected]) => {
    const value = values.get(name) ?? "";
    return expected === null ? value.trim() !== "" : value === expected;
  });
  for (const question of form.querySelectorAll("[data-shown-by]")) {
    question.hidden = !JSON.parse(question.dataset.shownBy).some(matchesPattern);
    if (question.hidden) for (const control of question.elements) values.delete(control.name);
  }
}

function linkOtherInput(textInput) {
  const question = textInput.closest("fieldset");
  const { name } = question.querySelector("[type=radio]");
  textInput.addEventListener("input", () => textInput.value.trim() && selectRadio(name, "other", "keyboard"));
}
