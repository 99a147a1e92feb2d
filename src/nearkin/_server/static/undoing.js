// Undo and redo, and the line that says what has just happened.

import { ask } from "./dom.js";
import { app, change, tell } from "./server.js";

export async function undo() {
  const { last_change: seen, is_foreign: isForeign } = app.state;
  if (!seen || app.saving) return;
  if (app.didNothing) {
    app.didNothing = false;
    return tell(`That changed nothing, so nothing was undone. Undo again to take back: ${seen}.`);
  }
  if (isForeign && !(await ask("Undo another tab’s change?", `It was: ${seen}.`, "Undo it"))) return;
  if (await change("undo", { seen })) tell(`↶ Took back: ${seen}.`);
}

export async function redo() {
  const seen = app.state.last_undone;
  if (seen && (await change("redo", { seen }))) tell(`↷ Did again: ${seen}.`);
}

export function whatHappened() {
  const { last_change: last, is_foreign: isForeign } = app.state;
  if (app.news) return app.news;
  if (!last) return `Labels are kept in ${app.table.labels_file}.`;
  return isForeign ? `In another tab: ${last}.` : `✓ Saved. ${last}.`;
}
