// Beside the map: the chosen row with similar ones and why, or else the legend.

import { choose, positionOf, rows, select, watchRows } from "./browsing.js";
import { NO_CLASS, classesByName, tag } from "./classes.js";
import { button, h, inTurn, number, percent, refill } from "./dom.js";
import { showOnly } from "./filters.js";
import { hasPictures, picture, summary, verdict, wholeRow } from "./rows.js";
import { labelRows } from "./selection.js";
import { app, getJson } from "./server.js";

export const detail = h("aside.detail", { "aria-label": "Details" });

function legend() {
  const { classes, has_model: hasModel } = app.state;
  const line = ([code, one]) =>
    h(
      "tr",
      h("td", button(tag(code), () => showOnly(null, one.name), ".bare")),
      h("td.number", number(one.n_labels)),
      h("td.number", number(one.n_predicted)),
    );
  const key = (kind, meaning) => h("li", h(`i.sample.${kind}`), meaning);
  return [
    h("p", "Choose a row on the map or in the table, to see similar rows and why."),
    h(
      "p.soft",
      hasModel
        ? "Rows that are near under the learned distance are drawn near each other. "
        : "Until two classes have labels, the map shows the plain distance. ",
      "The sizes of groups and the gaps between them mean little.",
    ),
    h(
      "ul.key",
      key("given", "label given"),
      key("sure", "predicted"),
      key("unsure", `predicted with confidence under ${percent(app.table.uncertain_below)}`),
      key("selected", "selected"),
    ),
    classes.length > 0 &&
      h(
        "table.legend",
        h("thead", h("tr", h("th", "Class"), h("th.number", "Given"), h("th.number", "Predicted"))),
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
  return h("li", button(content, () => choose(positionOf(line.row)), ".bare"));
}

function describe(card) {
  const similar = card.similar.map(({ row }) => positionOf(row));
  return [
    h("div.heading", h("h2", `Row ${card.row}`), button("Close", () => choose(null))),
    card.hidden
      ? h("p.soft", "This row is in the audit, so its prediction is hidden.")
      : card.code !== NO_CLASS && h("p", verdict(card)),
    card.unfamiliar && h("p", h("span.flag", "Unlike any labelled row")),
    wholeRow(card),
    h(
      "div.buttons",
      !app.state.audit && button("Label this row", () => labelRows([card.row], card.probabilities)),
      similar.length > 0 && button("Select similar", () => select([rows.chosen, ...similar])),
    ),
    similar.length > 0 && [h("h3", "Similar rows"), h("ul.similar", card.similar.map(similarRow))],
  ];
}

const draw = inTurn(async () => {
  const row = rows.chosen;
  if (row === null) return refill(detail, legend());
  detail.ariaBusy = "true";
  try {
    refill(detail, describe(await getJson(`rows/${rows.numbers[row]}`)));
  } catch (error) {
    refill(detail, h("p.failure", error.message));
  }
  detail.ariaBusy = null;
});

watchRows((what) => {
  if (what === "chosen") detail.scrollTop = 0;
  if (what === "data" || what === "chosen") draw();
});
