// Beside the map: the chosen row with similar ones and why, or else the legend.

import { choose, lineOf, positionOf, rows, select, watchRows } from "./browsing.js";
import { classesByName, nounTitle, tag } from "./classes.js";
import { button, h, inTurn, number, percent, refill } from "./dom.js";
import { showOnly } from "./filters.js";
import { showFullSize } from "./full-size.js";
import { tickBox } from "./list-input.js";
import { noteButton, noteOf } from "./notes.js";
import { hasPictures, hasVerdict, picture, summary, verdict, wholeRow } from "./rows.js";
import { chosenRowPicker } from "./selection.js";
import { app, getJson } from "./server.js";

const [about, similarRows] = [h("div"), h("div")];
const picker = chosenRowPicker();
export const detail = h("aside.detail", { "aria-label": "Details" }, about, picker.element, similarRows);
export const pressForChosen = picker.press;
// The tick box of each similar row.
let boxes = new Map();
// The chosen row as it was when its similar rows were listed.
let listed = null;

function legend() {
  const { classes, has_model: hasModel } = app.state;
  const line = ([code, one]) =>
    h(
      "tr",
      h(
        "td",
        button(tag(code), () => showOnly(null, one.name), ".bare"),
      ),
      h("td.number", number(one.n_labels)),
      h("td.number", number(one.n_predicted)),
    );
  const key = (kind, meaning) => h("li", h(`i.sample.${kind}`), meaning);
  return [
    h("p", "Choose a row to label it, and to see similar rows and why."),
    h(
      "p.soft.of-map",
      hasModel
        ? "Rows that are near under the learned distance are drawn near each other. "
        : "Until there is a model, the map shows the plain distance. ",
      "The sizes of groups and the gaps between them mean little.",
    ),
    h(
      "ul.key.of-map",
      key("given", "label given"),
      key("sure", "predicted"),
      key("unsure", `predicted with confidence under ${percent(app.table.uncertain_below)}`),
      key("selected", "selected"),
    ),
    classes.length > 0 &&
      h(
        "table.legend",
        h("thead", h("tr", h("th", nounTitle()), h("th.number", "Given"), h("th.number", "Predicted"))),
        h("tbody", classesByName().map(line)),
      ),
  ];
}

function reason({ columns, words, distance }) {
  const parts = [
    columns.length > 0 && `alike in ${columns.join(", ")}`,
    words.length > 0 && `both say ${words.map((word) => `“${word}”`).join(", ")}`,
    `distance\u00a0${Number(distance.toPrecision(2))}`,
  ];
  return parts.filter(Boolean).join("; ");
}

function similarRow(line) {
  const content = [
    hasPictures() && picture(line.row),
    h(
      "span",
      h("span.heading", verdict(line), h("span.soft", `row ${line.row}`)),
      h("span.cells", { dir: "auto" }, summary(line.cells)),
      h("span.why", reason(line)),
    ),
  ];
  return h(
    "li",
    boxes.get(positionOf(line.row)),
    button(content, () => choose(positionOf(line.row)), ".bare"),
  );
}

function describe(card) {
  return [
    h(
      "div.heading",
      h("h2", `Row ${card.row}`),
      h(
        "div.buttons",
        noteButton(() => card),
        button("Close", () => choose(null)),
      ),
    ),
    card.hidden
      ? h("p.soft", "This row was drawn at random, so its prediction is hidden.")
      : hasVerdict(card) && h("p", verdict(card)),
    card.unfamiliar && h("p", h("span.flag", "Unlike any labelled row")),
    wholeRow(card, rows.mark),
    hasPictures() && h("div.buttons", button("Full size", showFullSize)),
    noteOf(card),
  ];
}

function listSimilar(card) {
  // A new fit does not swap the rows that someone is about to tick.
  if (listed?.row !== card.row || !listed.similar.length || card.hidden) listed = card;
  const similar = listed.similar.map((line) => ({ ...line, ...lineOf(positionOf(line.row)) }));
  boxes = new Map(similar.map(({ row }) => [positionOf(row), tickBox(positionOf(row))]));
  const selectAll = button("Select similar", () => select([rows.chosen, ...boxes.keys()]));
  return (
    similar.length > 0 && [
      h("div.heading", h("h3", "Similar rows"), selectAll),
      h("ul.similar", similar.map(similarRow)),
    ]
  );
}

let drawnRow = null;

const draw = inTurn(async () => {
  const row = rows.chosen;
  detail.ariaBusy = "true";
  try {
    const card = row !== null && (await getJson(`rows/${rows.numbers[row]}`));
    if (row !== rows.chosen) return; // Its turn comes next.
    refill(about, card ? describe(card) : legend());
    if (!card) listed = null;
    refill(similarRows, card && listSimilar(card));
  } catch (error) {
    refill(about, h("p.failure", error.message));
    refill(similarRows);
  }
  drawnRow = row;
  detail.ariaBusy = null;
  detail.classList.remove("stale");
});

watchRows((what) => {
  if (what === "chosen" && rows.chosen !== drawnRow) {
    detail.scrollTop = 0;
    // Its buttons would act on the new row while the old one is still shown.
    detail.classList.add("stale");
  }
  if (what === "selected") for (const [row, box] of boxes) box.checked = rows.selected.has(row);
  if (["data", "chosen", "asked"].includes(what)) draw();
});
