// The view of what has been answered, skipped and noted, in which each can be changed.

import { tags } from "./classes.js";
import { button, h, inTurn, number, refill } from "./dom.js";
import { noteButton, noteOf } from "./notes.js";
import { hasPictures, picture, summary } from "./rows.js";
import { labelRow } from "./selection.js";
import { app, change, getJson } from "./server.js";

const KINDS = {
  answers: ["Answers", "Your answers will be listed here, newest first."],
  skipped: ["Skipped", "No row is skipped."],
  notes: ["Notes", "No row has a note."],
};

const element = h("div.page");
let [kind, first, loaded] = ["answers", 0, null];

function turnTo(newKind, newFirst = 0) {
  [kind, first, loaded] = [newKind, newFirst, null];
  load();
}

export function showSkipped() {
  turnTo("skipped");
  location.hash = "history";
}

function entry(line) {
  const { row, label, answered, known, checked, in_audit: inAudit } = line;
  const mend = button(label === null ? "Label" : "Change", () => labelRow(line));
  mend.disabled = Boolean(app.state.audit) && !inAudit;
  return h(
    "li",
    hasPictures() && picture(row),
    h(
      "div",
      h(
        "div.what",
        h("b", `Row ${row}`),
        label !== null && tags(answered),
        label !== null && !known && h("span.soft", "other tags unknown"),
        known && checked && h("span.soft", "drawn at random"),
      ),
      h("div.cells", { dir: "auto" }, summary(line.cells)),
      noteOf(line),
    ),
    mend,
    noteButton(() => line),
  );
}

function describe({ sizes, page_size: pageSize, lines }) {
  const tab = ([name, [title]]) =>
    Object.assign(
      button(`${title} (${number(sizes[name])})`, () => turnTo(name)),
      { ariaPressed: String(name === kind) },
    );
  const canRestore = kind === "skipped" && sizes.skipped > 0;
  return [
    h(
      "div.buttons",
      Object.entries(KINDS).map(tab),
      canRestore && button("Offer them again", () => change("restore_skipped")),
    ),
    lines.length ? h("ul.history", lines.map(entry)) : h("p.empty", KINDS[kind][1]),
    h(
      "div.buttons",
      first > 0 && button("Newer", () => turnTo(kind, first - pageSize)),
      first + pageSize < sizes[kind] && button("Older", () => turnTo(kind, first + pageSize)),
    ),
  ];
}

let shown = null;

const load = inTurn(async () => {
  if (loaded === app.state.version) return;
  loaded = app.state.version;
  try {
    const found = await getJson(`history?kind=${kind}&first=${first}`);
    // A new fit changes nothing here, and redrawing would lose a click.
    const now = JSON.stringify([kind, found, app.state.classes.map(({ name }) => name), Boolean(app.state.audit)]);
    if (now !== shown) refill(element, describe(found));
    shown = now;
  } catch (error) {
    shown = null;
    refill(element, h("p.failure", error.message));
  }
});

export default { element, update: load };
