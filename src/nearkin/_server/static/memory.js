// What this tab keeps over a reload. The address is new with each start of the server.

const keyOf = (name) => `${location.pathname}${name}`;

/** Return what was remembered under a name, or null. */
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)));
  } catch {
    return null; // The browser forbids storage.
  }
}

export function remember(name, value) {
  try {
    // First, so that a value too large to store does not leave an older one behind.
    sessionStorage.removeItem(keyOf(name));
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // A reload then starts afresh, which loses no label.
  }
}
