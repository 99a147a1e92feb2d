// Show rows: one of them whole, or several in the form that suits the table.

import { nounTitle, tags } from "./classes.js";
import { count, h, percent } from "./dom.js";
import { app } from "./server.js";

// A list of rows has room for so many columns, and a cell this long needs a whole line.
const LISTED_COLUMNS = 30;
const LONG_CELL = 40;
// Many columns are set closer together if their names have at most so many letters.
const SHORT_NAME = 12;

export const hasPictures = () => app.table.kinds.includes("image");

/** Whether the rows are little more than a text each. */
export const hasMessages = () => app.table.kinds.includes("text") && app.table.kinds.length <= 3;

export const listedColumns = () => app.table.columns.slice(0, LISTED_COLUMNS);

/** Return a row's picture. Its `size` is "small", "large" or "full". */
export function picture(row, size = "small") {
  const image = h("img", {
    src: `api/rows/${row}/picture?${size}`,
    alt: `The picture of row ${row}`,
    onerror: () => image.replaceWith(h("span.no-picture", "No picture that can be read")),
  });
  return image;
}

const fileName = (path) => path.split(/[\\/]/).at(-1);

/** Return a cell as a list shows it. */
export const brief = (cell, place) => (app.table.kinds[place] === "image" ? fileName(cell) : cell);

/** Return a row's picture, its texts, and then its other cells, which `mark` may highlight. */
export function wholeRow({ row, cells }, mark = (text) => text) {
  const { columns, kinds, n_columns_left_out: nMore } = app.table;
  const field = (cell, place) => {
    const isText = kinds[place] === "text" && hasMessages();
    const size = isText ? ".message" : cell.length > LONG_CELL ? ".long" : "";
    return h(
      `div${size}`,
      h("dt", columns[place]),
      h(
        "dd",
        { dir: "auto", title: kinds[place] === "image" && cell },
        cell ? mark(brief(cell, place)) : h("span.soft", "empty"),
      ),
    );
  };
  const isDense = cells.length > LISTED_COLUMNS && columns.every((name) => name.length <= SHORT_NAME);
  return h(
    "div.whole",
    hasPictures() && h("div.photo", picture(row, "large")),
    h(isDense ? "dl.dense" : "dl", { tabindex: cells.length > LISTED_COLUMNS && 0 }, cells.map(field)),
    nMore > 0 && h("p.soft", `And ${count(nMore, "more column")}.`),
  );
}

export const sureness = ({ known, confidence }) => h("span.soft", known ? "given" : percent(confidence));

/** Whether a row has a label or a prediction. */
export const hasVerdict = ({ known, confidence }) => Boolean(known || confidence);

/** Return a row's class or tags, with how sure that is. */
export function verdict(line) {
  if (hasVerdict(line)) return h("span.verdict", tags(line.codes), sureness(line));
  return h("span.soft", "no prediction");
}

export const summary = (cells) => cells.map(brief).filter(Boolean).slice(0, LISTED_COLUMNS).join(" · ");

function gallery(lines, subject, describe) {
  const tile = (line) =>
    h(
      `figure${line === subject ? ".subject" : ""}`,
      picture(line.row),
      h("figcaption", describe(line), h("div.soft", `row ${line.row}`)),
    );
  return h("div.gallery", lines.map(tile));
}

function messages(lines, subject, describe) {
  const item = (line) =>
    h(
      `li${line === subject ? ".subject" : ""}`,
      h("div.heading", describe(line), h("span.soft", `row ${line.row}`)),
      h("div", { dir: "auto" }, summary(line.cells)),
    );
  return h("ul.messages", lines.map(item));
}

function table(lines, subject, describe) {
  const columns = listedColumns();
  const cell = (text) => h("td", { dir: "auto" }, text);
  const line = (row) =>
    h(
      `tr${row === subject ? ".subject" : ""}`,
      h("td.soft", row.row),
      h("td", describe(row)),
      row.cells.slice(0, columns.length).map(cell),
    );
  return h(
    "div.scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          ["Row", nounTitle(), ...columns].map((name) => h("th", name)),
        ),
      ),
      h("tbody", lines.map(line)),
    ),
  );
}

/** Return some rows, after the `subject` that they are compared with, if there is one. */
export function rowList(lines, subject = null) {
  const describe = (line) => {
    if (!hasVerdict(line) && line === subject) return "this row";
    return line.known ? tags(line.codes) : verdict(line);
  };
  const form = hasPictures() ? gallery : hasMessages() ? messages : table;
  return form(subject ? [subject, ...lines] : lines, subject, describe);
}
