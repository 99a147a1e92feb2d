// The view of all rows: filters, the map and the table or else the gallery, and the chosen row.

import { loadRows } from "./browsing.js";
import { detail, pressForChosen } from "./detail.js";
import { button, h, inTurn, isTyping } from "./dom.js";
import { filters, focusSearch } from "./filters.js";
import { gallery } from "./gallery.js";
import { grid } from "./grid.js";
import { map, offerRedrawing, openMap } from "./map.js";
import { recall, remember } from "./memory.js";
import { hasPictures } from "./rows.js";
import { selectionBar, selectNone, selectShown } from "./selection.js";
import { app, showError } from "./server.js";

let loaded = null;

const reload = inTurn(async () => {
  if (loaded === app.state.version) return;
  loaded = app.state.version;
  await loadRows().catch(showError);
});

const switcher = button("", () => show(gallery.hidden));
filters.append(switcher);
const element = h("div.explore", filters, map, selectionBar, grid, gallery, detail);

function show(asGallery) {
  remember("gallery", asGallery);
  [gallery.hidden, map.hidden, grid.hidden] = [!asGallery, asGallery, asGallery];
  element.classList.toggle("as-gallery", Boolean(asGallery));
  switcher.hidden = !hasPictures();
  switcher.textContent = asGallery ? "Map and table" : "Gallery";
  if (!asGallery) openMap();
}

function press(event) {
  if (event.key === "/") {
    event.preventDefault();
    focusSearch();
  } else if (event.key.toLowerCase() === "a" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    selectShown();
  } else if (event.key === "Escape") {
    selectNone();
  } else {
    pressForChosen(event);
  }
}

// The class field gives the focus up after a label, and the arrows then go on in the list.
detail.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (!relatedTarget && target instanceof HTMLInputElement && document.hasFocus()) {
    (gallery.hidden ? grid : gallery).focus({ preventScroll: true });
  }
});

export default {
  element,
  open: () => show(recall("gallery") ?? hasPictures()),
  update() {
    reload();
    offerRedrawing();
  },
  press: (event) => isTyping(event) || press(event),
};
