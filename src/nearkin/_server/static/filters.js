// The controls that say which rows the map and the table show.

import { rows, showRows, watchRows } from "./browsing.js";
import { NO_CLASS, classesByName } from "./classes.js";
import { button, count, fill, h, inTurn, menu, options } from "./dom.js";
import { app, getJson, showError } from "./server.js";

const isPredicted = (row) => !rows.known[row] && rows.codes[row] !== NO_CLASS;
const under = (limit) => (row) => isPredicted(row) && rows.confidence[row] < limit;
const always = () => true;

const CONFIDENCE = {
  "Any confidence": always,
  "Given labels": (row) => rows.known[row],
  "Without a label": (row) => !rows.known[row],
  "Under 50%": under(0.5),
  "Under 70%": under(0.7),
  "Under 90%": under(0.9),
  "90% or more": (row) => isPredicted(row) && rows.confidence[row] >= 0.9,
};
const NOVELTY = {
  "Any novelty": always,
  Unfamiliar: (row) => rows.novelty[row] > 1,
  Familiar: (row) => rows.novelty[row] <= 1,
};
const ORDERS = {
  "In row order": null,
  "Least sure first": (row) => (isPredicted(row) ? rows.confidence[row] : 2),
  "Most novel first": (row) => -rows.novelty[row],
};

// Sets of row numbers, or null: what the search found, and what another view asked for.
let found = null;
let asked = null;

const search = h("input", {
  type: "search",
  "aria-label": "Search the cells",
  placeholder: "Search the cells",
  maxlength: 200,
  oninput: inTurn(async () => {
    const text = search.value.trim();
    try {
      found = text ? new Set(await getJson(`rows?${new URLSearchParams({ search: text })}`)) : null;
      apply();
    } catch (error) {
      showError(error);
    }
  }),
});
const named = (table) => Object.keys(table).map((name) => [name, name]);
const ofClass = menu("Class", [], apply);
const confidence = menu("Confidence", named(CONFIDENCE), apply);
const novelty = menu("Novelty", named(NOVELTY), apply);
const order = menu("Order", named(ORDERS), apply);
const chip = h("span");
let listed = null;

function apply() {
  const code = app.state.classes.findIndex(({ name }) => name === ofClass.value);
  const [isSure, isNovel] = [CONFIDENCE[confidence.value], NOVELTY[novelty.value]];
  const isIn = (numbers, row) => !numbers || numbers.has(rows.numbers[row]);
  const test = (row) =>
    (code < 0 || rows.codes[row] === code) && isSure(row) && isNovel(row) && isIn(found, row) && isIn(asked, row);
  fill(chip, asked && button(`Only ${count(asked.size, "row")} from Review ✕`, () => showOnly(null), ".flag"));
  showRows(test, ORDERS[order.value]);
}

function listClasses() {
  const names = classesByName().map(([, { name }]) => name);
  if (JSON.stringify(names) === listed) return;
  listed = JSON.stringify(names);
  const value = names.includes(ofClass.value) ? ofClass.value : "";
  fill(ofClass, options([["", "Any class"], ...names.map((name) => [name, name])])).value = value;
}

/** Clear the filters, and show only the rows with these numbers or of this class. */
export function showOnly(numbers, name = "") {
  [asked, found, search.value] = [numbers && new Set(numbers), null, ""];
  confidence.selectedIndex = novelty.selectedIndex = 0;
  listClasses();
  ofClass.value = name;
  if (rows.numbers) apply();
}

watchRows((what) => {
  if (what !== "data") return;
  listClasses();
  apply();
});

export const filters = h("div.filters", { role: "search" }, search, ofClass, confidence, novelty, order, chip);
export const focusSearch = () => search.focus();
