// Talk to the server, which holds everything that matters. Tabs agree by asking it.

import { recall, remember } from "./memory.js";

const POLL_MS = 400;
// Only a change that takes this long is shown as under way, since that costs a frame.
const SLOW_MS = 200;

// The server gives each tab a row of its own, and has it undo its own changes.
const TAB = recall("tab") ?? crypto.randomUUID();
remember("tab", TAB);

export const app = {
  /** @type {import("../api.js").Table} */
  table: null,
  /** @type {import("../api.js").State} */
  state: null,
  saving: false,
  nOwnChanges: 0,
  /** Whether the last change was refused, or left all as it was. */
  didNothing: false,
  /** These two stay until the next change. */
  error: null,
  news: null,
  /** Why the server cannot be reached, until it can. */
  lost: null,
};

const listeners = [];
export const watch = (listener) => listeners.push(listener);

function announce() {
  for (const listener of listeners) listener();
}

/** Say what has just happened, in place of the last change. */
export function tell(news) {
  app.news = news;
  announce();
}

export function showError(error) {
  app.error = error?.message ?? null;
  announce();
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(
      "The server does not answer. Every confirmed label is saved: run the same " +
        "command again, and open the address that it prints.",
    );
  });
  if (response.status === 413) throw new Error("That is too much for one request.");
  if (response.status === 500) throw new Error("The server failed; its terminal says why.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const getJson = async (path) => (await request(path)).json();

/** Return columns of one number for each row of the table. */
export async function getColumns(path) {
  const values = new Float32Array(await (await request(path)).arrayBuffer());
  const n = app.table.n_rows;
  return Array.from({ length: values.length / n }, (_, i) => values.subarray(i * n, (i + 1) * n));
}

function take(state) {
  // Answers can overtake each other.
  if (!app.state || state.version > app.state.version) app.state = state;
}

/**
 * Make a change, and return whether it is on disk. One that is asked for meanwhile is
 * dropped, since its key was pressed for a row that is about to go.
 */
export async function change(action, values = {}) {
  if (app.saving) return false;
  app.saving = true;
  const slow = setTimeout(() => document.body.setAttribute("aria-busy", "true"), SLOW_MS);
  try {
    const response = await request(`changes?tab=${TAB}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ action, ...values }),
    });
    const state = await response.json();
    take(state);
    app.nOwnChanges += 1;
    // Reading by meaning starts work, and is not itself a change.
    app.didNothing = !state.changed && action !== "embed";
    [app.error, app.news] = [null, app.didNothing ? "Nothing changed." : null];
  } catch (error) {
    [app.error, app.didNothing] = [`Not saved. ${error.message}`, true];
  }
  app.saving = false;
  clearTimeout(slow);
  document.body.removeAttribute("aria-busy");
  announce();
  return app.error === null;
}

/** Follow the server's state for as long as the page is open. */
export async function follow() {
  const [state, lost] = [app.state, app.lost];
  try {
    if (!app.state || !(document.hidden || app.saving)) {
      app.table ??= await getJson("table");
      const response = await request(`state?tab=${TAB}&after=${app.state?.version ?? ""}`);
      if (response.status !== 204) take(await response.json());
      app.lost = null;
    }
  } catch (error) {
    app.lost = error.message;
  }
  setTimeout(follow, POLL_MS);
  if (app.state !== state || app.lost !== lost) announce();
}
