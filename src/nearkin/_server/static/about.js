// The dialog with the warnings, what was guessed about the table, and the keys.

import { dialog, fill, h } from "./dom.js";
import { app, getJson } from "./server.js";

const KEYS = [
  ["1 … 9, 0", "Give the row that class."],
  ["a letter, or /", "Find a class by its name, or add one. Enter gives it to the row."],
  ["→", "Skip the row."],
  ["Ctrl Z", "Undo the last change."],
  ["[ and ]", "Go to the view before or after this one."],
  ["↑ ↓ Space", "In the table, choose a row and select it."],
  ["arrows + − 0", "On the map, move, zoom and see all. Enter selects the rows in view."],
];

export function showAbout() {
  const { warnings } = app.state;
  const list = (lines) => lines.map((line) => h("li", line));
  const noteList = h("ul", list(app.table.notes));
  // They change once text is read by its meaning. A lost server is reported elsewhere.
  getJson("table").then(({ notes }) => fill(noteList, list(notes)), () => {});
  const key = ([keys, meaning]) => h("tr", h("td", h("kbd", keys)), h("td.text", meaning));
  dialog(
    "Notes and keys",
    warnings.length > 0 && h("ul.warnings", list(warnings)),
    h("h3", "How the table was read"),
    noteList,
    h("h3", "Keys"),
    h("table", h("tbody", KEYS.map(key))),
  );
}
