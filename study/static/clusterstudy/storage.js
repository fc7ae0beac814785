// Local storage where the browser allows it, and this page's memory where it does not.
const PREFIX = "clusterstudy:";
const memory = new Map();

function tryStorage(operation, area = "localStorage") {
  try {
    return operation(window[area]);
  } catch {
    return undefined;
  }
}

let erasedUrl = null;

/** Delete all stored items of an erased participant, and ignore later writes. */
export function eraseParticipantData(participantUrl) {
  erasedUrl = participantUrl;
  getKeysWithPrefix("").filter((key) => key.startsWith(participantUrl) || loadItem(key) === participantUrl).forEach(removeItem);
  tryStorage((storage) => storage.clear(), "sessionStorage");
}

export function saveItem(key, value) {
  if (erasedUrl && key.startsWith(erasedUrl)) return;
  const isStored = tryStorage((storage) => {
    storage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  });
  if (!isStored) memory.set(key, value);
}

export const isDurable = (key) => !memory.has(key);

export function loadItem(key) {
  return memory.get(key) ?? tryStorage((storage) => JSON.parse(storage.getItem(PREFIX + key)));
}

export function removeItem(key) {
  memory.delete(key);
  tryStorage((storage) => storage.removeItem(PREFIX + key));
}

export function getKeysWithPrefix(prefix) {
  const storedKeys = (tryStorage(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX));
  const keys = [...storedKeys.map((key) => key.slice(PREFIX.length)), ...memory.keys()];
  return keys.filter((key) => key.startsWith(prefix)).sort();
}

export const saveTabItem = (key, value) => tryStorage((storage) => storage.setItem(PREFIX + key, value), "sessionStorage");
export const loadTabItem = (key) => tryStorage((storage) => storage.getItem(PREFIX + key), "sessionStorage");
export const removeTabItem = (key) => tryStorage((storage) => storage.removeItem(PREFIX + key), "sessionStorage");
