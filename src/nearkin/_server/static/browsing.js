// What the map and the table share: every row's class, and which rows are shown,
// selected and chosen. A row is its position in the table here, and not its number.

import { recall, remember } from "./memory.js";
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
  /** If the order is by class, the class under which each row is listed. */
  sections: null,
  /** Highlights what was searched for in a text. */
  mark: (text) => text,
  selected: new Set(recall("selected")),
  chosen: recall("chosen"),
  /** Where the chosen row last was among the shown. */
  place: 0,
};

const listeners = [];
/**
 * Call `listener` after each change, with "data", "shown", "selected" or "chosen", or
 * with "asked" when the user has asked for another list.
 */
export const watchRows = (listener) => listeners.push(listener);

function announce(what) {
  for (const listener of listeners) listener(what);
}

addEventListener("pagehide", () => {
  remember("selected", [...rows.selected]);
  remember("chosen", rows.chosen);
});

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

/** Show those rows of an `order` that pass `test`. */
export function showRows(order, test, { isAsked }) {
  rows.isShown = Uint8Array.from(rows.numbers, (_, row) => test(row));
  rows.shown = order.filter((row) => rows.isShown[row]);
  if (isAsked) {
    rows.place = 0;
    announce("asked");
  }
  announce("shown");
}

export function select(some, isSelected = true) {
  for (const row of [...some]) rows.selected[isSelected ? "add" : "delete"](row);
  announce("selected");
}

export function choose(row) {
  rows.chosen = row;
  if (row !== null) rows.place = Math.max(rows.shown.indexOf(row), 0);
  announce("chosen");
}

/** Return what `verdict` needs of a row. */
export const lineOf = (row) => ({
  code: rows.codes[row],
  known: rows.known[row],
  confidence: rows.confidence[row],
});
