// The shown rows as large pictures. Only those in sight exist as elements.

import { lineOf, rows, watchRows } from "./browsing.js";
import { tag } from "./classes.js";
import { count, eachFrame, fill, h } from "./dom.js";
import { showFullSize } from "./full-size.js";
import { clickRow, pressInList, rowAfter, tickBox } from "./list-input.js";
import { picture, verdict } from "./rows.js";
import { app } from "./server.js";

// In pixels.
const [LEAST_WIDTH, TILE_HEIGHT, HEADING_HEIGHT] = [150, 172, 34];

const track = h("div.track");
const nothing = h("p.empty", { hidden: true }, "No row passes these filters.");
export const gallery = h(
  "div.pictures",
  { tabindex: 0, role: "listbox", "aria-label": "Pictures", "aria-multiselectable": "true" },
  track,
  nothing,
);
// Each line has its top, and a class to head or a range of places in `rows.shown`.
let lines = null;
let nAcross = 1;
// The elements in sight: tiles by their row, and headings by their line.
let inSight = new Map();

function layOut() {
  nAcross = Math.max(Math.floor(gallery.clientWidth / LEAST_WIDTH), 1);
  lines = [];
  const { shown, sections } = rows;
  let top = 0;
  for (let start = 0, end = 0; start < shown.length; start = end) {
    const code = sections?.[shown[start]];
    while (end < shown.length && sections?.[shown[end]] === code) end += 1;
    if (sections) {
      lines.push({ top, code, size: end - start });
      top += HEADING_HEIGHT;
    }
    for (let first = start; first < end; first += nAcross, top += TILE_HEIGHT) {
      lines.push({ top, first, last: Math.min(first + nAcross, end) });
    }
  }
  track.style.height = `${top}px`;
  nothing.hidden = shown.length > 0;
}

function tile(row) {
  const box = tickBox(row);
  box.tabIndex = -1;
  return h(
    "figure",
    {
      id: `tile-${row}`,
      role: "option",
      onclick: (event) => clickRow(row, event),
      ondblclick: ({ target }) => target !== box && row === rows.chosen && showFullSize(),
    },
    picture(rows.numbers[row]),
    h("figcaption", box, h("span", verdict(lineOf(row)))),
  );
}

const draw = eachFrame(() => {
  if (!rows.numbers || !gallery.clientWidth) return;
  if (!lines) layOut();
  const [from, to] = [gallery.scrollTop - TILE_HEIGHT, gallery.scrollTop + gallery.clientHeight];
  const wanted = new Map();
  for (const line of lines.filter(({ top }) => top > from && top < to)) {
    const top = `${line.top}px`;
    if (line.size) {
      wanted.set(
        line,
        inSight.get(line) ?? h("h3", { style: { top } }, tag(line.code), h("span.soft", count(line.size, "picture"))),
      );
      continue;
    }
    rows.shown.subarray(line.first, line.last).forEach((row, column) => {
      const element = inSight.get(row) ?? tile(row);
      Object.assign(element.style, { top, left: `${(100 * column) / nAcross}%`, width: `${100 / nAcross}%` });
      element.querySelector("input").checked = rows.selected.has(row);
      element.ariaSelected = String(rows.selected.has(row));
      element.classList.toggle("subject", row === rows.chosen);
      wanted.set(row, element);
    });
  }
  for (const [key, element] of inSight) {
    if (wanted.has(key)) continue;
    // Otherwise pictures that have scrolled past would load before those in sight.
    element.querySelector("img")?.removeAttribute("src");
    element.remove();
  }
  for (const element of wanted.values()) if (!element.parentNode) track.append(element);
  inSight = wanted;
  gallery.setAttribute("aria-activedescendant", wanted.has(rows.chosen) ? `tile-${rows.chosen}` : "");
});

const lineAt = (place) => lines?.find(({ first, last }) => first <= place && place < last);

function scrollToChosen() {
  const line = lineAt(rows.shown.indexOf(rows.chosen));
  if (line)
    gallery.scrollTop = Math.min(Math.max(gallery.scrollTop, line.top + TILE_HEIGHT - gallery.clientHeight), line.top);
}

/** Return how many places away the picture above or below the chosen one is. */
function stepTo(direction) {
  const place = rows.shown.indexOf(rows.chosen);
  const line = lineAt(place);
  const next = line && lineAt(direction > 0 ? line.last : line.first - 1);
  return next ? Math.min(next.first + place - line.first, next.last - 1) - place : direction;
}

gallery.addEventListener("keydown", (event) => {
  // Enter saves a row's tags.
  if (event.key === "Enter" && rows.chosen !== null && !app.table.has_tags) {
    event.preventDefault();
    return showFullSize();
  }
  const across = { ArrowRight: 1, ArrowLeft: -1, Home: -Infinity, End: Infinity }[event.key];
  const down = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  pressInList(event, (across || down) && rowAfter(across ?? stepTo(down)));
});
gallery.addEventListener("scroll", draw, { passive: true });
new ResizeObserver(() => {
  lines = null;
  draw();
}).observe(gallery);

watchRows((what) => {
  if (what === "shown") lines = null;
  if (what === "asked") gallery.scrollTop = 0;
  if (what === "chosen") scrollToChosen();
  if (what === "data") {
    for (const [row, element] of inSight) {
      if (Number.isInteger(row)) fill(element.querySelector("figcaption > span"), verdict(lineOf(row)));
    }
  }
  draw();
});
