// The row that a tab asks about, which another tab must not swap under typed text.

import { rowPicker } from "./row-picker.js";
import { app, change } from "./server.js";

/** Return a picker that labels the row on the screen or, `inAudit`, answers for it. */
export function askedRow(redraw, { inAudit = false } = {}) {
  let [card, nOwnChanges] = [null, 0];
  const save = (action, choice) =>
    inAudit
      ? change("answer", { row: card.row, ...choice, seen: card.label })
      : change(action, { rows: [card.row], ...choice, seen: card.label });
  const picker = rowPicker(save, { onEmpty: redraw });
  return {
    picker,
    skip: () => change("skip", { row: card.row, seen: card.label }),
    /** Return the row to show, given the one that the server offers. */
    follow(offered) {
      const isHeld = card && card.row !== offered?.row && picker.hasText() && nOwnChanges === app.nOwnChanges;
      if (!isHeld) [card, nOwnChanges] = [offered, app.nOwnChanges];
      return card;
    },
  };
}
