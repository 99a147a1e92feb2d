// The map: where it looks, and what the pointer and the keys do on it.

import { choose, lineOf, rows, select, watchRows } from "./browsing.js";
import { className, noun } from "./classes.js";
import { busy, button, eachFrame, fill, h } from "./dom.js";
import { captionPlaces, painter } from "./map-painter.js";
import { app, getColumns } from "./server.js";

const namesOf = (row) => lineOf(row).codes.map(className).join("; ") || `no ${noun()} yet`;

// In CSS pixels: the space around the whole map, how near a click must be to a row, how
// far it may slip without being a drag, and an arrow key's step.
const [MARGIN, REACH, SLIP, STEP] = [24, 12, 4, 50];
const [MOST_ZOOM, ZOOM_STEP] = [1000, 1.5];

/** The map's centre in the unit square, and its scale. */
const view = {
  x: 0.5,
  y: 0.5,
  zoom: 1,
  width: 0,
  height: 0,
  get scaleX() {
    return this.zoom * (this.width - 2 * MARGIN);
  },
  get scaleY() {
    return this.zoom * (this.height - 2 * MARGIN);
  },
  toX: (x) => view.width / 2 + (x - view.x) * view.scaleX,
  toY: (y) => view.height / 2 + (y - view.y) * view.scaleY,
};
let places = null;
let drag = null;
let isLoading = false;

const canvas = h("canvas", {
  tabindex: 0,
  role: "application",
  "aria-label": "Map of the rows. Arrows move it, plus and minus zoom, and Enter selects the rows in view.",
});
const paint = painter(canvas);
const message = h("div.message");
const lassoButton = button("Select", () => {
  lassoButton.ariaPressed = String(lassoButton.ariaPressed !== "true");
});
lassoButton.ariaPressed = "false";
lassoButton.title = "Draw around rows to select them. Shift and drag does so too.";

const canDraw = () => places && rows.numbers && view.width;

/** Return a test for rows. It asks `view`, not the last frame: a key can come before the next is drawn. */
function inViewTest() {
  const { x, y } = places;
  const [reachX, reachY] = [view.width / 2 / view.scaleX, view.height / 2 / view.scaleY];
  return (row) => Math.abs(x[row] - view.x) < reachX && Math.abs(y[row] - view.y) < reachY;
}

function rowsInView() {
  if (!canDraw()) return new Int32Array();
  const isInView = inViewTest();
  const found = new Int32Array(places.x.length);
  let n = 0;
  for (let row = 0; row < found.length; row++) {
    if (isInView(row)) found[n++] = row;
  }
  return found.subarray(0, n);
}

const draw = eachFrame(() => {
  if (!canDraw()) return;
  places.captions ??= captionPlaces(places.x, places.y);
  paint(places, view, rowsInView(), drag?.lasso);
});

function move(right, down) {
  const clamp = (value) => Math.min(Math.max(value, 0), 1);
  view.x = clamp(view.x + right / view.scaleX);
  view.y = clamp(view.y + down / view.scaleY);
  draw();
}

/** Zoom so that the place under a point of the canvas stays there. */
function zoom(factor, x = view.width / 2, y = view.height / 2) {
  const before = view.zoom;
  view.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
  const gain = view.zoom / before - 1;
  move((x - view.width / 2) * gain, (y - view.height / 2) * gain);
}

function showAll() {
  Object.assign(view, { x: 0.5, y: 0.5, zoom: 1 });
  draw();
}

function rowAt(x, y) {
  if (!canDraw()) return null;
  const isInView = inViewTest();
  let [best, least] = [null, REACH ** 2];
  for (let row = 0; row < places.x.length; row++) {
    if (!isInView(row)) continue;
    const squared = (view.toX(places.x[row]) - x) ** 2 + (view.toY(places.y[row]) - y) ** 2;
    if (squared < least && rows.isShown[row]) [best, least] = [row, squared];
  }
  return best;
}

const selectInView = (test = (_row) => true) => select(rowsInView().filter((row) => rows.isShown[row] && test(row)));

function selectWithin(lasso) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  selectInView((row) => context.isPointInPath(lasso, view.toX(places.x[row]), view.toY(places.y[row])));
}

/** @type {Record<string, (event?: any) => void>} */
const events = {
  pointerdown({ button, pointerId, shiftKey, offsetX: x, offsetY: y }) {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    const lasso = shiftKey || lassoButton.ariaPressed === "true" ? new Path2D(`M${x} ${y}`) : null;
    drag = { x, y, lasso, length: 0 };
  },
  pointermove({ offsetX: x, offsetY: y }) {
    if (!drag) {
      const row = rowAt(x, y);
      canvas.title = row === null ? "" : `Row ${rows.numbers[row]}: ${namesOf(row)}`;
      return;
    }
    if (drag.lasso) drag.lasso.lineTo(x, y);
    else move(drag.x - x, drag.y - y);
    Object.assign(drag, { x, y, length: drag.length + Math.hypot(drag.x - x, drag.y - y) });
    draw();
  },
  pointerup({ offsetX: x, offsetY: y }) {
    if (drag?.length < SLIP) choose(rowAt(x, y));
    else if (drag?.lasso) selectWithin(drag.lasso);
    events.pointercancel();
  },
  pointercancel() {
    drag = null;
    draw();
  },
  wheel(event) {
    event.preventDefault();
    const distance = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    zoom(Math.exp(-distance / 400), event.offsetX, event.offsetY);
  },
  keydown(event) {
    const action = {
      ArrowLeft: () => move(-STEP, 0),
      ArrowRight: () => move(STEP, 0),
      ArrowUp: () => move(0, -STEP),
      ArrowDown: () => move(0, STEP),
      "+": () => zoom(ZOOM_STEP),
      "=": () => zoom(ZOOM_STEP),
      "-": () => zoom(1 / ZOOM_STEP),
      0: showAll,
      Enter: selectInView,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  },
};
for (const [name, listener] of Object.entries(events)) {
  canvas.addEventListener(name, listener, { passive: false });
}

new ResizeObserver(() => {
  if (!canvas.clientWidth) return; // Another view is shown.
  [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
  draw();
}).observe(canvas);

watchRows((what) => {
  if (places && what === "shown") places.captions = null;
  if (places && what === "chosen" && rows.chosen !== null) {
    const isInView = inViewTest();
    if (!isInView(rows.chosen)) [view.x, view.y] = [places.x[rows.chosen], places.y[rows.chosen]];
  }
  draw();
});

/** Lay the rows out under the last fit's distance. */
async function loadMap() {
  if (isLoading) return;
  isLoading = true;
  fill(message, busy("Drawing the map…"));
  try {
    const fit = Math.max(app.state.n_fits, 1);
    const [x, y] = await getColumns("map");
    places = { x, y, fit, captions: null };
    fill(message);
    showAll();
  } catch (error) {
    fill(message, h("p.failure", error.message), button("Try again", loadMap));
  }
  isLoading = false;
  offerRedrawing();
}

/** Lay the rows out if they never were. */
export const openMap = () => places || loadMap();

/** Colours follow each fit, but rows move only when asked, so that none is lost from sight. */
export function offerRedrawing() {
  if (places && places.fit < app.state.n_fits && !message.hasChildNodes()) {
    fill(message, button("Redraw with what was learned", loadMap));
  }
}

const tool = (label, name, action) =>
  Object.assign(button(label, action, ".repeatable"), { ariaLabel: name, title: name });

export const map = h(
  "div.map",
  h(
    "div.tools",
    message,
    lassoButton,
    tool("+", "Zoom in", () => zoom(ZOOM_STEP)),
    tool("−", "Zoom out", () => zoom(1 / ZOOM_STEP)),
    tool("All", "See all rows", showAll),
  ),
  h("div.sheet", canvas),
);
