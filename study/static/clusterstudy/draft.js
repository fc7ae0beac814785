// Stores unsubmitted form values in the browser, so that they survive a reload or a closed tab.
import { fillForm } from "./fill.js";
import { form, main, getControlValue } from "./page.js";
import { getKeysWithPrefix, loadItem, removeItem, saveItem } from "./storage.js";

const draftPrefix = `${main.dataset.address}draft:`;
const draftKey = draftPrefix + main.dataset.page;

export const getUnsavedValues = () => loadItem(draftKey) ?? {};

export function enableDraftStorage() {
  getKeysWithPrefix(draftPrefix).filter((key) => key !== draftKey).forEach(removeItem);
  fillForm(form, getUnsavedValues());
  const saveChange = ({ target }) => target.name && saveItem(draftKey, { ...getUnsavedValues(), [target.name]: getControlValue(target) });
  form.addEventListener("input", saveChange);
  form.addEventListener("change", saveChange);
}

export function markSaved(values) {
  saveItem(draftKey, Object.fromEntries(Object.entries(getUnsavedValues()).filter(([name, value]) => values[name] !== value)));
}
