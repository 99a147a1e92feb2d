// Label rows that were picked out: one, or all that are selected.

import { lineOf, rows, select, watchRows } from "./browsing.js";
import { button, count, dialog, fill, h, number } from "./dom.js";
import { showOnly } from "./filters.js";
import { classPicker } from "./picker.js";
import { rowPicker } from "./row-picker.js";
import { app, change } from "./server.js";

const titleFor = (numbers) =>
  numbers.length === 1 ? `Label row ${numbers[0]}` : `Label ${count(numbers.length, "row")}`;

/**
 * Show a dialog with the picker that `makePicker` returns, and hand its change to `save`.
 * `ticked` are the codes of the tags to start from.
 */
function askInDialog(title, makePicker, save, { notes = [], ticked = [] } = {}) {
  function apply(action, values) {
    element.close();
    return save(action, values);
  }
  const picker = makePicker(apply, { hasKeys: false });
  picker.show(null, null, ticked);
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

/** Ask for a row's class or tags. Nothing is saved if another tab has changed its label. */
export function labelRow({ row, label: seen, answered }) {
  const save = (action, choice) =>
    app.state.audit ? change("answer", { row, seen, ...choice }) : change(action, { rows: [row], seen, ...choice });
  askInDialog(titleFor([row]), rowPicker, save, { ticked: answered });
}

/** Return a picker that labels whichever row is chosen. */
export function chosenRowPicker() {
  const picker = rowPicker((action, choice) => change(action, { rows: [rows.numbers[rows.chosen]], ...choice }));
  watchRows((what) => {
    if (what !== "data" && what !== "chosen") return;
    picker.element.hidden = rows.chosen === null || Boolean(app.state.audit);
    picker.show(rows.chosen, null, rows.chosen === null ? [] : lineOf(rows.chosen).codes);
  });
  return { element: picker.element, press: (event) => picker.element.hidden || picker.press(event) };
}

export const selectNone = () => select(rows.selected, false);
export const selectShown = () => select(rows.shown);

const numbersOf = (some) => some.map((row) => rows.numbers[row]);
const hiddenRows = () => [...rows.selected].filter((row) => !rows.isShown[row]);

const TITLES = {
  label: titleFor,
  add_tag: (numbers) => `Add a tag to ${count(numbers.length, "row")}`,
  take_tag: (numbers) => `Take a tag from ${count(numbers.length, "row")}`,
};

/** Ask for the name in a change to the selected rows. Those that filters hide are left out unless ticked. */
function changeSelection(kind) {
  const [all, hidden] = [[...rows.selected], hiddenRows()];
  const shown = all.filter((row) => rows.isShown[row]);
  const withHidden = h("input", { type: "checkbox", onchange: describe });
  const wanted = () => (withHidden.checked ? all : shown);
  const replaced = h("p.soft");
  async function save(action, choice) {
    const some = wanted();
    const isSaved = await change(action, { rows: numbersOf(some), ...choice });
    // The same rows may want another tag.
    if (isSaved && kind === "label") select(some, false);
    return isSaved;
  }
  function describe() {
    const nLabelled = wanted().filter((row) => rows.known[row]).length;
    element.ariaLabel = TITLES[kind](numbersOf(wanted()));
    fill(element.querySelector("h2"), element.ariaLabel);
    if (kind !== "label") fill(replaced, "Their other tags stay as they are.");
    else fill(replaced, nLabelled > 0 && `This replaces ${count(nLabelled, "label")}.`);
  }
  const offer = h("label", withHidden, ` Also label the ${count(hidden.length, "selected row")} that the filters hide`);
  const onePicker = (apply, options) =>
    classPicker((choice) => apply(kind, { ...choice, existing: choice.existing || kind === "take_tag" }), options);
  const element = askInDialog("", onePicker, save, { notes: [hidden.length > 0 && h("p.warnings", offer), replaced] });
  describe();
}

const tally = h("p", { role: "status" });
const selectAll = button("Select these", selectShown);
const showButton = button("Show", () => showOnly(numbersOf([...rows.selected])));
showButton.title = "Show the selected rows, and no others";
const clearButton = button("Clear", selectNone);
const labelButton = button("Label the selection", () => changeSelection("label"), ".primary");
const tagButtons = [
  button("Take a tag away", () => changeSelection("take_tag")),
  button("Add a tag", () => changeSelection("add_tag"), ".primary"),
];
for (const control of tagButtons) control.hidden = true;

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
  labelButton.hidden = app.table.has_tags;
  for (const control of tagButtons) Object.assign(control, { hidden: !app.table.has_tags, disabled: !nSelected });
  labelButton.title = app.state.audit ? "The labels are frozen for the audit." : "";
});

export const selectionBar = h("div.selection", tally, showButton, selectAll, clearButton, labelButton, tagButtons);
