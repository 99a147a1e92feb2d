// Choosing and selecting rows in the table and in the gallery.

import { choose, rows, select } from "./browsing.js";
import { h } from "./dom.js";

// The row from which Shift selects.
let anchor = null;

function selectUpTo(row) {
  const ends = [rows.shown.indexOf(anchor), rows.shown.indexOf(row)];
  if (ends[0] < 0) select([row]);
  else select(rows.shown.subarray(Math.min(...ends), Math.max(...ends) + 1));
}

export function clickRow(row, event) {
  if (event.shiftKey) selectUpTo(row);
  else if (event.ctrlKey || event.metaKey) select([row], !rows.selected.has(row));
  anchor = row;
  choose(row);
}

export function tickBox(row) {
  const box = h("input", {
    type: "checkbox",
    "aria-label": `Select row ${rows.numbers[row]}`,
    checked: rows.selected.has(row),
    onclick(event) {
      event.stopPropagation();
      if (event.shiftKey && box.checked) selectUpTo(row);
      else select([row], box.checked);
      anchor = row;
    },
  });
  return box;
}

/** Return the row so many places from the chosen one, or from where that has gone. */
export function rowAfter(step) {
  const place = rows.shown.indexOf(rows.chosen);
  const from = place >= 0 ? place : rows.place - Number(step > 0);
  return rows.shown[Math.min(Math.max(from + step, 0), rows.shown.length - 1)];
}

/** Handle a key in a list, where `next` is the row that it leads to, if any. */
export function pressInList(event, next) {
  if (next !== undefined) {
    anchor = rows.chosen;
    if (event.shiftKey) selectUpTo(next);
    anchor = next;
    choose(next);
  } else if (event.key === " " && rows.chosen !== null && !event.target.matches("input")) {
    select([rows.chosen], !rows.selected.has(rows.chosen));
  } else {
    return;
  }
  event.preventDefault();
}
