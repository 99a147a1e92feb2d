// The bar between the map and the table, from which many rows are labelled at once.

import { rows, select, watchRows } from "./browsing.js";
import { button, count, dialog, fill, h, number } from "./dom.js";
import { classPicker } from "./picker.js";
import { app, change } from "./server.js";

/** Ask for the class of the rows with these numbers, and call `done` once it is saved. */
export function labelRows(numbers, chances = null, { nLabelled = 0, done = () => {} } = {}) {
  async function apply(action, values) {
    element.close();
    if (await change(action, { rows: numbers, ...values })) done();
  }
  const picker = classPicker((choice) => apply("label", choice));
  picker.show(null, chances);
  const element = dialog(
    numbers.length === 1 ? `Label row ${numbers[0]}` : `Label ${count(numbers.length, "row")}`,
    nLabelled > 0 && h("p.soft", `This replaces ${count(nLabelled, "label")}.`),
    picker.element,
    h("div.buttons", button("Take the labels away", () => apply("unlabel"))),
  );
  // The keys of the classes work only while the focus is not in the field.
  element.tabIndex = -1;
  element.focus();
  element.addEventListener("keydown", picker.press);
}

const clear = () => select(rows.selected, false);

function labelSelection() {
  const selected = [...rows.selected];
  const nLabelled = selected.filter((row) => rows.known[row]).length;
  labelRows(selected.map((row) => rows.numbers[row]), null, { nLabelled, done: clear });
}

const tally = h("p", { role: "status" });
const selectAll = button("Select these", () => select(rows.shown));
const clearButton = button("Clear", clear);
const labelButton = button("Label the selection", labelSelection, ".primary");

watchRows(() => {
  const [nShown, nSelected, { n_rows: nRows }] = [rows.shown.length, rows.selected.size, app.table];
  fill(
    tally,
    nShown < nRows && `${number(nShown)} of `,
    count(nRows, "row"),
    nSelected > 0 && h("b", `, ${number(nSelected)} selected`),
  );
  selectAll.disabled = !nShown;
  clearButton.disabled = !nSelected;
  labelButton.disabled = !nSelected || Boolean(app.state.audit);
  labelButton.title = app.state.audit ? "The labels are frozen for the audit." : "";
});

export const selectionBar = h("div.selection", tally, selectAll, clearButton, labelButton);
