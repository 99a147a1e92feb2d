// The chosen picture, as large as the window allows.

import { choose, lineOf, rows, watchRows } from "./browsing.js";
import { dialog, fill, h, isTyping } from "./dom.js";
import { rowAfter } from "./list-input.js";
import { picture, verdict } from "./rows.js";
import { chosenRowPicker } from "./selection.js";

const frame = h("div.photo");
const caption = h("p");
const picker = chosenRowPicker();

function draw(what) {
  if (!frame.isConnected || rows.chosen === null) return;
  if (what === "chosen") fill(frame, picture(rows.numbers[rows.chosen], "full"));
  fill(caption, h("b", `Row ${rows.numbers[rows.chosen]} `), verdict(lineOf(rows.chosen)));
}

watchRows(draw);

export function showFullSize() {
  const advice = h("p.soft", "← and → go to the pictures beside it.");
  const element = dialog("Full size", h("div.full-size", frame, h("div", caption, picker.element, advice)));
  element.classList.add("wide");
  element.tabIndex = -1;
  element.focus();
  // The field gives the focus up after a label, and the keys must still arrive here.
  element.addEventListener("focusout", (event) => event.relatedTarget || element.focus());
  element.addEventListener("keydown", (event) => {
    const step = !isTyping(event) && { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step && rows.shown.length) choose(rowAfter(step));
    else picker.press(event);
  });
  draw("chosen");
}
