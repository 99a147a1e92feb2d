// The controls that say which rows the map and the table show.

import { colorBy, hasClass, rows, showRows, watchRows } from "./browsing.js";
import { classesByName, NO_CLASS, noun, nounTitle } from "./classes.js";
import { button, count, fill, h, inTurn, menu, options } from "./dom.js";
import { highlighter, searchTerms } from "./marks.js";
import { recall, remember } from "./memory.js";
import { hasPictures } from "./rows.js";
import { app, getJson, showError } from "./server.js";

const isPredicted = (row) => !rows.known[row] && rows.confidence[row] > 0;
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
const sureness = (row) => (isPredicted(row) ? rows.confidence[row] : 1.5);
const BY_CLASS = "By class, least sure";
// Each gives the key by which a row is sorted.
const ORDERS = {
  "In row order": null,
  "Least sure first": sureness,
  [BY_CLASS]: (row) => 2 * (rows.codes[row] === NO_CLASS ? app.state.classes.length : rows.codes[row]) + sureness(row),
  "Most novel first": (row) => -rows.novelty[row],
};

// Sets of row numbers, or null: what the search found, and what was picked out elsewhere.
let found = null;
let asked = null;
// All rows in order. New fits leave it alone, so that the user keeps their place.
let sorted = null;
let sortedFor = null;

const find = inTurn(async () => {
  const text = search.value.trim();
  try {
    found = text ? new Set(await getJson(`rows?${new URLSearchParams({ search: text })}`)) : null;
    rows.mark = highlighter(searchTerms(text));
    listAnew();
  } catch (error) {
    showError(error);
  }
});

const search = h("input", {
  type: "search",
  "aria-label": "Search the cells",
  placeholder: "Search the cells",
  title: 'Whole words, "a phrase", or a word’s start*',
  maxlength: 200,
  oninput: find,
});
const named = (table) => Object.keys(table).map((name) => [name, name]);
const ofClass = menu("Class", [], listAnew);
const confidence = menu("Confidence", named(CONFIDENCE), listAnew);
const novelty = menu("Novelty", named(NOVELTY), listAnew);
const order = menu("Order", named(ORDERS), listAnew);
const controls = [search, ofClass, confidence, novelty, order];
const coloring = menu("Tag that colours the map", [], () => {
  colorBy(coloring.value);
  if (order.value === BY_CLASS) listAnew();
});
coloring.hidden = true;
const chip = h("span");
const sortAgain = button("Sort again", listAnew);
sortAgain.title = "The order is from before the last labels.";
let listed = null;

function sort() {
  const key = ORDERS[order.value];
  sorted = Int32Array.from(rows.numbers, (_, row) => row);
  if (key) sorted.sort((a, b) => key(a) - key(b) || a - b);
  rows.sections = order.value === BY_CLASS ? rows.codes : null;
  sortedFor = { codes: rows.codes, state: app.state };
}

/** Whether the order still means anything, which it does not after a merge or the first model. */
function isSorted() {
  const { classes, has_model: hasModel } = app.state;
  const before = sortedFor?.state;
  return before?.has_model === hasModel && before.classes.every(({ slot }, code) => slot === classes[code]?.slot);
}

function apply(isAsked) {
  if (isAsked || !isSorted()) sort();
  const code = app.state.classes.findIndex(({ name }) => name === ofClass.value);
  const [isSure, isNovel] = [CONFIDENCE[confidence.value], NOVELTY[novelty.value]];
  const isIn = (numbers, row) => !numbers || numbers.has(rows.numbers[row]);
  const test = (row) =>
    (code < 0 || hasClass(row, code)) && isSure(row) && isNovel(row) && isIn(found, row) && isIn(asked, row);
  fill(chip, asked && button(`Only ${count(asked.size, "row")} ✕`, () => showOnly(null), ".flag"));
  chip.hidden = !asked;
  sortAgain.hidden = !ORDERS[order.value] || sortedFor.codes === rows.codes;
  showRows(sorted, test, { isAsked });
}

function listAnew() {
  remember("filters", { values: controls.map(({ value }) => value), asked: asked && [...asked] });
  if (rows.numbers) apply(true);
}

/** Set the controls as they were before a reload, or else as suits the table. */
function restore() {
  const kept = recall("filters");
  if (!kept) {
    if (hasPictures()) order.value = BY_CLASS;
    return;
  }
  for (const [place, control] of controls.entries()) control.value = kept.values[place];
  if (ofClass.selectedIndex < 0) ofClass.value = "";
  asked = kept.asked && new Set(kept.asked);
  if (search.value) find();
}

function listClasses() {
  const names = classesByName().map(([, { name }]) => name);
  if (JSON.stringify(names) === listed) return;
  listed = JSON.stringify(names);
  const value = names.includes(ofClass.value) ? ofClass.value : "";
  fill(ofClass, options([["", `Any ${noun()}`], ...names.map((name) => [name, name])])).value = value;
  fill(coloring, options(names.map((name) => [name, `Colour by ${name}`])));
  [ofClass.ariaLabel, coloring.hidden] = [nounTitle(), !(app.table.has_tags && names.length)];
  order.querySelector(`[value="${BY_CLASS}"]`).textContent = `By ${noun()}, least sure`;
}

/** Clear the filters, and show only the rows with these numbers or of this class. */
export function showOnly(numbers, name = "") {
  [asked, found, search.value] = [numbers && new Set(numbers), null, ""];
  confidence.selectedIndex = novelty.selectedIndex = 0;
  listClasses();
  ofClass.value = name;
  rows.mark = highlighter([]);
  listAnew();
}

watchRows((what) => {
  if (what !== "data") return;
  listClasses();
  coloring.value = rows.colorTag;
  if (!sorted) restore();
  apply(false);
});

export const filters = h("div.filters", { role: "search" }, controls, coloring, sortAgain, chip);
export const focusSearch = () => search.focus();
