// Label rows that were picked out: one, or all that are selected.

import { rows, select, watchRows } from "./browsing.js";
import { button, count, dialog, fill, h, number } from "./dom.js";
import { showOnly } from "./filters.js";
import { classPicker } from "./picker.js";
import { app, change } from "./server.js";

const titleFor = (numbers) =>
  numbers.length === 1 ? `Label row ${numbers[0]}` : `Label ${count(numbers.length, "row")}`;

/** Show a dialog that asks for a class, and hand its change to `save`. */
function askForClass(title, save, ...notes) {
  function apply(action, values) {
    element.close();
    return save(action, values);
  }
  const picker = classPicker((choice) => apply("label", choice), { hasKeys: false });
  picker.show(null);
  const unlabel =
    !app.state.audit &&
    h(
      "div.buttons",
      button("Take the labels away", () => apply("unlabel")),
    );
  const element = dialog(title, notes, picker.element, unlabel);
  picker.focus();
  return element;
}

/** Ask for the class of the rows with these numbers. `values` go with the change. */
export function labelRows(numbers, values = {}) {
  const save = (action, choice) =>
    app.state.audit
      ? change("answer", { row: numbers[0], ...values, ...choice })
      : change(action, { rows: numbers, ...values, ...choice });
  askForClass(titleFor(numbers), save);
}

/** Return a picker that labels whichever row is chosen. */
export function chosenRowPicker() {
  const picker = classPicker((choice) => change("label", { rows: [rows.numbers[rows.chosen]], ...choice }));
  watchRows((what) => {
    if (what !== "data" && what !== "chosen") return;
    picker.element.hidden = rows.chosen === null || Boolean(app.state.audit);
    picker.show(rows.chosen);
  });
  return { element: picker.element, press: (event) => picker.element.hidden || picker.press(event) };
}

export const selectNone = () => select(rows.selected, false);
export const selectShown = () => select(rows.shown);

const numbersOf = (some) => some.map((row) => rows.numbers[row]);
const hiddenRows = () => [...rows.selected].filter((row) => !rows.isShown[row]);

/** Ask for the class of the selected rows. Those that filters hide are left out unless ticked. */
function labelSelection() {
  const [all, hidden] = [[...rows.selected], hiddenRows()];
  const shown = all.filter((row) => rows.isShown[row]);
  const withHidden = h("input", { type: "checkbox", onchange: describe });
  const wanted = () => (withHidden.checked ? all : shown);
  const replaced = h("p.soft");
  async function save(action, choice) {
    const some = wanted();
    const isSaved = await change(action, { rows: numbersOf(some), ...choice });
    if (isSaved) select(some, false);
    return isSaved;
  }
  function describe() {
    const nLabelled = wanted().filter((row) => rows.known[row]).length;
    element.ariaLabel = titleFor(numbersOf(wanted()));
    fill(element.querySelector("h2"), element.ariaLabel);
    fill(replaced, nLabelled > 0 && `This replaces ${count(nLabelled, "label")}.`);
  }
  const offer = h("label", withHidden, ` Also label the ${count(hidden.length, "selected row")} that the filters hide`);
  const element = askForClass("", save, hidden.length > 0 && h("p.warnings", offer), replaced);
  describe();
}

const tally = h("p", { role: "status" });
const selectAll = button("Select these", selectShown);
const showButton = button("Show", () => showOnly(numbersOf([...rows.selected])));
showButton.title = "Show the selected rows, and no others";
const clearButton = button("Clear", selectNone);
const labelButton = button("Label the selection", labelSelection, ".primary");

watchRows((what) => {
  if (what === "chosen") return;
  const [nShown, nSelected, { n_rows: nRows }] = [rows.shown.length, rows.selected.size, app.table];
  const nHidden = hiddenRows().length;
  fill(
    tally,
    nShown < nRows && `${number(nShown)} of `,
    count(nRows, "row"),
    nSelected > 0 && h("b", `, ${number(nSelected)} selected`),
    nHidden > 0 && [" ", h("span.flag", `${number(nHidden)} of them hidden`)],
  );
  selectAll.disabled = !nShown;
  showButton.hidden = !nHidden;
  clearButton.disabled = !nSelected;
  labelButton.disabled = !nSelected || Boolean(app.state.audit);
  labelButton.title = app.state.audit ? "The labels are frozen for the audit." : "";
});

export const selectionBar = h("div.selection", tally, showButton, selectAll, clearButton, labelButton);
