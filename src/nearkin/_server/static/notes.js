// A note on a row.

import { button, dialog, h, isComposing } from "./dom.js";
import { change } from "./server.js";

function editNote({ row, note }) {
  const input = h("input.note-field", {
    type: "text",
    "aria-label": "Note",
    value: note,
    maxlength: 2000,
    dir: "auto",
    onkeydown(event) {
      if (event.key !== "Enter" || isComposing(event)) return;
      event.preventDefault();
      element.close();
    },
  });
  const advice = h(
    "p.soft",
    "It is saved when you close this. The labelled table keeps it, and nothing is learned from it.",
  );
  const element = dialog(`Note on row ${row}`, advice, input);
  element.addEventListener("close", () => input.value !== note && change("note", { row, text: input.value }));
}

/** Return a button that edits the note on the row that `line` returns. */
export const noteButton = (line) => button("Note", () => editNote(line()));

export const noteOf = ({ note }) => note !== "" && h("p.note", { dir: "auto" }, h("span.soft", "Note: "), note);
