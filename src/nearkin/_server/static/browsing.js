// What the map and the table share: every row's class, and which rows are shown,
// selected and chosen. A row is its position in the table here, and not its number.

import { NO_CLASS } from "./classes.js";
import { recall, remember } from "./memory.js";
import { app, getColumns } from "./server.js";

export const rows = {
  numbers: null,
  /** Each row's class or, in a table of tags, `colorTag` if it has that. */
  codes: null,
  /** Each row's tags, as the bits of eight tags a column. */
  bits: [],
  /** The name of the tag by which the map is coloured. */
  colorTag: recall("colorTag"),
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

/** Whether a row has the class or the tag with this code. */
export const hasClass = (row, code) =>
  app.table.has_tags ? Boolean((rows.bits[code >> 3]?.[row] >> (code & 7)) & 1) : rows.codes[row] === code;

/** Colour the rows by whether they have the tag with this name, or else the first tag. */
export function colorBy(name) {
  const { classes } = app.state;
  const code = Math.max(
    classes.findIndex((one) => one.name === name),
    0,
  );
  rows.colorTag = classes[code]?.name ?? null;
  rows.codes = rows.numbers.map((_, row) => (hasClass(row, code) ? code : NO_CLASS));
  remember("colorTag", rows.colorTag);
  announce("data");
}

export async function loadRows() {
  [rows.numbers, rows.codes, rows.known, rows.confidence, rows.novelty, ...rows.bits] = await getColumns("predictions");
  rows.isShown ??= new Uint8Array(app.table.n_rows).fill(1);
  if (app.table.has_tags) colorBy(rows.colorTag);
  else announce("data");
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
  codes: [...app.state.classes.keys()].filter((code) => hasClass(row, code)),
  known: rows.known[row],
  confidence: rows.confidence[row],
});
