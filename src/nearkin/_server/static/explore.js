// The view of all rows: filters, the map, the table, and the chosen row.

import { loadRows } from "./browsing.js";
import { detail } from "./detail.js";
import { h, inTurn, isTyping } from "./dom.js";
import { filters, focusSearch } from "./filters.js";
import { grid } from "./grid.js";
import { loadMap, map, offerRedrawing } from "./map.js";
import { selectionBar } from "./selection.js";
import { app, showError } from "./server.js";

let loaded = null;

const reload = inTurn(async () => {
  if (loaded === app.state.version) return;
  loaded = app.state.version;
  await loadRows().catch(showError);
});

export default {
  element: h("div.explore", filters, map, selectionBar, grid, detail),
  open: loadMap,
  update() {
    reload();
    offerRedrawing();
  },
  press(event) {
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    focusSearch();
  },
};
