// The table of the shown rows. Only those in sight exist as elements.

import { lineOf, rows, watchRows } from "./browsing.js";
import { nounTitle, tags } from "./classes.js";
import { eachFrame, fill, h, inTurn } from "./dom.js";
import { clickRow, pressInList, rowAfter, tickBox } from "./list-input.js";
import { brief, hasMessages, hasPictures, hasVerdict, listedColumns, picture, sureness } from "./rows.js";
import { app, getJson, showError } from "./server.js";

// In pixels. Browsers cannot make an element much taller than the last.
const [LETTER_WIDTH, HEAD_HEIGHT, MOST_HEIGHT] = [8.5, 30, 8_000_000];
const LEAST_TEXT_WIDTH = 200;
// The column of tags has room for so many of the longest.
const TAGS_ACROSS = 2;
// Cells are fetched for so many rows around those in sight, and kept for so many.
const [ROWS_AHEAD, ROWS_KEPT] = [30, 3000];

const cells = new Map();
const head = h("thead");
const body = h("tbody");
const table = h("table", { role: "presentation" }, head, body);
const frame = h("div.frame", table);
const track = h("div", frame);
const nothing = h("p.empty", { hidden: true }, "No row passes these filters.");
export const grid = h(
  "div.grid",
  { tabindex: 0, role: "grid", "aria-label": "Rows", "aria-multiselectable": "true" },
  track,
  nothing,
);
let [first, last] = [0, 0];
// The first cells that arrive set the columns' widths, which then stay while scrolling.
let examples = [];
// The elements in sight, by row. They are made anew only when what they show changes.
let lines = new Map();
// Where each of the table's own columns starts, and how many of them the lines have.
let starts = [];
let nColumns = 0;

const rowHeight = () => (hasPictures() ? 48 : 29);
const fullHeight = () => HEAD_HEIGHT + rows.shown.length * rowHeight();

/** Return how many pixels of rows pass for each pixel that is scrolled. */
function gearing() {
  const spare = (height) => Math.max(height - grid.clientHeight, 1);
  return spare(fullHeight()) / spare(Math.min(fullHeight(), MOST_HEIGHT));
}

const fetchCells = inTurn(async () => {
  if (rows.shown.subarray(first, last).every((row) => cells.has(row))) return;
  if (cells.size > ROWS_KEPT) cells.clear();
  const near = rows.shown.subarray(Math.max(first - ROWS_AHEAD, 0), last + ROWS_AHEAD);
  const wanted = [...near].filter((row) => !cells.has(row));
  try {
    const found = await getJson(`rows?${wanted.map((row) => `row=${rows.numbers[row]}`).join("&")}`);
    wanted.forEach((row, place) => {
      cells.set(row, found[place].cells);
      lines.delete(row);
    });
    if (!examples.length) {
      examples = found.map((line) => line.cells);
      drawHead();
    }
    draw();
  } catch (error) {
    showError(error);
  }
});

function drawHead() {
  const width = (texts, most) => Math.min(20 + LETTER_WIDTH * Math.max(...texts.map((text) => text.length)), most);
  const column = (name, place) => {
    const texts = [name, ...examples.map((row) => brief(row[place], place))];
    return [name, width(texts, 240)];
  };
  const nAcross = app.table.has_tags ? TAGS_ACROSS : 1;
  const columns = [
    ["", 34],
    ["Row", width(["Row", String(rows.numbers.at(-1))], 100)],
    ...(hasPictures() ? [["", 60]] : []),
    [nounTitle(), nAcross * (20 + width(["no class", ...app.state.classes.map(({ name }) => name)], 150))],
    ["Confidence", 90],
    ["Novelty", 70],
    ...listedColumns().map(column),
  ];
  if (hasMessages()) {
    // The text takes the room that is left, so that nothing scrolls sideways.
    const text = columns.at(app.table.kinds.indexOf("text") - listedColumns().length);
    const spare = columns.reduce((left, [, px]) => left - px, grid.clientWidth);
    text[1] = Math.max(text[1] + spare, LEAST_TEXT_WIDTH);
  }
  const cell = ([name, px]) => h("th", { role: "columnheader", title: name, style: { width: `${px}px` } }, name);
  fill(head, h("tr", { role: "row" }, columns.map(cell)));
  let end = 0;
  starts = [];
  for (const [, px] of columns) {
    starts.push(end);
    end += px;
  }
  starts = starts.slice(columns.length - listedColumns().length);
  table.style.width = `${end}px`;
}

function line(row) {
  const cell = (...content) => h("td", { role: "gridcell" }, content);
  const box = tickBox(row);
  box.tabIndex = -1;
  const [novelty, found] = [rows.novelty[row], lineOf(row)];
  return h(
    "tr",
    { id: `line-${row}`, role: "row", style: { height: `${rowHeight()}px` }, onclick: (event) => clickRow(row, event) },
    cell(box),
    cell(rows.numbers[row]),
    hasPictures() && cell(cells.has(row) && picture(rows.numbers[row])),
    cell(hasVerdict(found) && tags(found.codes)),
    cell(hasVerdict(found) && sureness(found)),
    cell(novelty > 1 ? h("span.flag", novelty > 99 ? "99+" : novelty.toFixed(1)) : novelty > 0 && novelty.toFixed(1)),
    Array.from({ length: nColumns }, (_, place) => cell(rows.mark(brief(cells.get(row)?.[place] ?? "…", place)))),
  );
}

/** Put `lines` in the table. Those that are there already stay, so as not to be laid out again. */
function placeLines() {
  const wanted = new Set(lines.values());
  for (const element of [...body.children]) if (!wanted.has(element)) element.remove();
  let next = body.firstChild;
  for (const element of wanted) {
    if (element === next) next = next.nextSibling;
    else body.insertBefore(element, next);
  }
}

const draw = eachFrame(() => {
  if (!rows.numbers || !grid.clientHeight) return;
  const nInSight = starts.filter((start) => start < grid.scrollLeft + grid.clientWidth).length;
  if (nInSight > nColumns) lines.clear();
  nColumns = nInSight;
  nothing.hidden = rows.shown.length > 0;
  track.style.height = `${Math.min(fullHeight(), MOST_HEIGHT)}px`;
  frame.style.height = `${Math.min(grid.clientHeight, fullHeight())}px`;
  const passed = grid.scrollTop * gearing();
  first = Math.floor(passed / rowHeight());
  last = first + Math.ceil(grid.clientHeight / rowHeight()) + 1;
  lines = new Map([...rows.shown.subarray(first, last)].map((row) => [row, lines.get(row) ?? line(row)]));
  for (const [row, element] of lines) {
    element.querySelector("input").checked = rows.selected.has(row);
    element.ariaSelected = String(rows.selected.has(row));
    element.classList.toggle("subject", row === rows.chosen);
  }
  placeLines();
  body.style.transform = `translateY(${first * rowHeight() - passed}px)`;
  grid.ariaRowCount = String(rows.shown.length + 1);
  grid.setAttribute("aria-activedescendant", lines.has(rows.chosen) ? `line-${rows.chosen}` : "");
  fetchCells();
});

function scrollToChosen() {
  const place = rows.shown.indexOf(rows.chosen);
  if (place < 0) return;
  const top = place * rowHeight();
  const least = top + rowHeight() + HEAD_HEIGHT - grid.clientHeight;
  grid.scrollTop = Math.min(Math.max(grid.scrollTop * gearing(), least), top) / gearing();
}

grid.addEventListener("keydown", (event) => {
  const page = Math.max(last - first - 3, 1);
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
  pressInList(event, step && rowAfter(step));
});
// Shift and a click would otherwise select the text between two rows too.
grid.addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());
grid.addEventListener("scroll", draw, { passive: true });
new ResizeObserver(() => {
  if (rows.numbers) drawHead();
  draw();
}).observe(grid);

watchRows((what) => {
  if (what === "data") {
    lines.clear();
    drawHead();
  }
  if (what === "asked") {
    lines.clear();
    grid.scrollTop = 0;
  }
  if (what === "chosen") scrollToChosen();
  draw();
});
