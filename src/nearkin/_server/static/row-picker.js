// The picker for one row, of a class or of tags, whichever the table turns out to have.

import { h } from "./dom.js";
import { classPicker } from "./picker.js";
import { app } from "./server.js";
import { tagPicker } from "./tag-picker.js";

/** Return a picker that calls `save` with "label" or "set_tags", and that change's values. */
export function rowPicker(save, options = {}) {
  const element = h("div.row-picker");
  let picker = null;
  return {
    element,
    /** The arguments are those of `tagPicker`'s. */
    show(...shown) {
      if (!picker) {
        const [make, action] = app.table.has_tags ? [tagPicker, "set_tags"] : [classPicker, "label"];
        picker = make((choice) => save(action, choice), options);
        element.append(picker.element);
      }
      picker.show(...shown);
    },
    press: (event) => picker?.press(event),
    focus: () => picker.focus(),
    hasText: () => picker?.hasText() ?? false,
  };
}
