// The row that a tab asks about, which another tab must not swap under typed text.

import { classPicker } from "./picker.js";
import { app, change } from "./server.js";

/** Return a picker that makes the change `action` for the row on the screen. */
export function askedRow(action, redraw) {
  let [card, nOwnChanges] = [null, 0];
  const values = () => (action === "label" ? { rows: [card.row] } : { row: card.row });
  const picker = classPicker((choice) => change(action, { ...values(), ...choice, seen: null }), { onEmpty: redraw });
  return {
    picker,
    skip: () => change("skip", { row: card.row, seen: null }),
    /** Return the row to show, given the one that the server offers. */
    follow(offered) {
      const isHeld = card && card.row !== offered?.row && picker.hasText() && nOwnChanges === app.nOwnChanges;
      if (!isHeld) [card, nOwnChanges] = [offered, app.nOwnChanges];
      return card;
    },
  };
}
