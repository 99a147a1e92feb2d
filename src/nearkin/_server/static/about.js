// The dialog with the warnings, what was guessed about the table, and the keys.

import { dialog, fill, h } from "./dom.js";
import { app, getJson } from "./server.js";

const CLASS_KEYS = [
  ["1 … 9, 0", "Give the row that class."],
  ["a letter, or /", "Type a class. Enter gives exactly that; Tab or ↓ takes a name from the list."],
  ["Space", "Of more than ten classes, give the row the likeliest."],
];
const TAG_KEYS = [
  ["1 … 9, 0", "Tick that tag, or take its tick away."],
  ["a letter, or /", "Type a tag, old or new. Enter ticks exactly that; Tab or ↓ takes a name from the list."],
  ["Space", "Tick the predicted tags."],
  ["Enter", "Save the ticked tags. With none, no tag applies."],
];
const KEYS = [
  ["→", "Skip the row."],
  ["Ctrl Z, Ctrl Y", "Undo the last change, and redo it."],
  ["[ and ]", "Go to the view before or after this one."],
  ["↑ ↓ Space", "In the table or the gallery, choose a row and select it. Shift selects a range."],
  ["Ctrl A, Escape", "Select all rows that are shown, or none."],
  ["arrows + − 0", "On the map, move, zoom and see all. Enter selects the rows in view."],
];

export function showAbout() {
  const { warnings } = app.state;
  const list = (lines) => lines.map((line) => h("li", line));
  const noteList = h("ul", list(app.table.notes));
  // They change once text is read by its meaning. A lost server is reported elsewhere.
  getJson("table").then(
    ({ notes }) => fill(noteList, list(notes)),
    () => {},
  );
  const key = ([keys, meaning]) => h("tr", h("td", h("kbd", keys)), h("td.text", meaning));
  dialog(
    "Notes and keys",
    warnings.length > 0 && h("ul.warnings", list(warnings)),
    h("h3", "How the table was read"),
    noteList,
    h("h3", "Keys"),
    h("table", h("tbody", [...(app.table.has_tags ? TAG_KEYS : CLASS_KEYS), ...KEYS].map(key))),
  );
}
