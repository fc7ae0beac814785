// DOM elements and helpers that the other modules share.
export const main = document.querySelector("main");
export const form = main.querySelector("form");

/** Check a radio button and dispatch its change event. `method` is the input method to log. */
export function selectRadio(name, value, method) {
  const radio = [...form.elements].find((control) => control.name === name && control.value === value);
  if (!radio || radio.checked) return;
  radio.checked = true;
  radio.dispatchEvent(new CustomEvent("change", { bubbles: true, detail: { method } }));
}

export const getControlValue = (control) => (control.type === "checkbox" && !control.checked ? "" : control.value);

export function isShortcutKey(event) {
  const isTyping = event.target.matches("textarea, input[type=text]");
  return !(isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey);
}
