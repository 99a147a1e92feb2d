// What the map and the table share: every row's class, and which rows are shown,
// selected and chosen. A row is its position in the table here, and not its number.

import { app, getColumns } from "./server.js";

export const rows = {
  numbers: null,
  codes: null,
  known: null,
  confidence: null,
  novelty: null,
  /** The rows that pass the filters, in the table's present order, and the same as flags. */
  shown: new Int32Array(),
  isShown: null,
  selected: new Set(),
  chosen: null,
};

const listeners = [];
/** Call `listener` after each change, with "data", "shown", "selected" or "chosen". */
export const watchRows = (listener) => listeners.push(listener);
const announce = (what) => listeners.forEach((listener) => listener(what));

export async function loadRows() {
  [rows.numbers, rows.codes, rows.known, rows.confidence, rows.novelty] = await getColumns("predictions");
  rows.isShown ??= new Uint8Array(app.table.n_rows).fill(1);
  announce("data");
}

export function positionOf(number) {
  let [low, high] = [0, rows.numbers.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows.numbers[middle] < number) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Show the rows that pass `test`, by rising `key` if there is one. */
export function showRows(test, key) {
  rows.isShown = Uint8Array.from(rows.numbers, (_, row) => test(row));
  rows.shown = Int32Array.from(rows.numbers, (_, row) => row).filter((row) => rows.isShown[row]);
  if (key) rows.shown.sort((a, b) => key(a) - key(b) || a - b);
  announce("shown");
}

export function select(some, isSelected = true) {
  for (const row of [...some]) rows.selected[isSelected ? "add" : "delete"](row);
  announce("selected");
}

export function choose(row) {
  rows.chosen = row;
  announce("chosen");
}

/** Return what `verdict` needs of a row. */
export const lineOf = (row) => ({
  code: rows.codes[row],
  known: rows.known[row],
  confidence: rows.confidence[row],
});
