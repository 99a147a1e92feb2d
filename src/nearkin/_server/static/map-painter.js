// Paint the rows on a canvas: as shapes while they are few, and else as pixels.

import { rows } from "./browsing.js";
import { className, color, NO_CLASS, shape } from "./classes.js";
import { app } from "./server.js";

// With more rows in view than this, shapes would not be drawn within one frame.
const MOST_SHAPES = 3200;
const INK = "#1b2430";
const FILTERED_OUT = "#e6eaef";
// A class's name goes in the fullest of so many squares a side.
const CAPTION_GRID = 12;
const CAPTION_LENGTH = 24;
// It stands so many pixels higher, or it would hide a small class altogether.
const CAPTION_RISE = 15;

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const pixels = new Map();

/** Return a CSS colour as the four bytes of a pixel. */
function pixelOf(css) {
  if (!pixels.has(css)) {
    swatch.fillStyle = css;
    swatch.fillRect(0, 0, 1, 1);
    pixels.set(css, new Uint32Array(swatch.getImageData(0, 0, 1, 1).data.buffer)[0]);
  }
  return pixels.get(css);
}

/** Return a place for each class's name, the largest class first. */
export function captionPlaces(x, y) {
  const cells = new Map();
  const sizes = new Map();
  for (const row of rows.shown) {
    const code = rows.codes[row];
    if (code === NO_CLASS) continue;
    const [i, j] = [Math.round(x[row] * CAPTION_GRID), Math.round(y[row] * CAPTION_GRID)];
    const key = (code * (CAPTION_GRID + 1) + i) * (CAPTION_GRID + 1) + j;
    const cell = cells.get(key) ?? cells.set(key, { code, n: 0, x: 0, y: 0 }).get(key);
    cell.n += 1;
    cell.x += x[row];
    cell.y += y[row];
    sizes.set(code, (sizes.get(code) ?? 0) + 1);
  }
  const fullest = new Map([...cells.values()].sort((a, b) => a.n - b.n).map((c) => [c.code, c]));
  return [...fullest.values()]
    .sort((a, b) => sizes.get(b.code) - sizes.get(a.code))
    .map(({ code, n, x, y }) => ({ code, x: x / n, y: y / n }));
}

export function painter(canvas) {
  const context = canvas.getContext("2d");
  let image = null;

  function trace(code, x, y, radius) {
    context.beginPath();
    for (const [a, b] of shape(code)) context.lineTo(x + radius * a, y + radius * b);
    context.closePath();
  }

  function outline(style, width) {
    [context.strokeStyle, context.lineWidth] = [style, width];
    context.stroke();
  }

  function paintShape(row, x, y, radius) {
    const code = rows.codes[row];
    const isGiven = rows.known[row] && rows.isShown[row];
    const isUnsure = code !== NO_CLASS && rows.confidence[row] < app.table.uncertain_below;
    const isSelected = rows.selected.has(row);
    trace(code, x, y, isGiven ? 1.6 * radius : radius);
    context.fillStyle = !rows.isShown[row] ? FILTERED_OUT : isSelected ? INK : color(code);
    context.globalAlpha = isGiven || isSelected ? 1 : 0.75;
    if (isUnsure && rows.isShown[row] && !isSelected) outline(color(code), 1.2);
    else context.fill();
    if (isGiven) outline(INK, 0.4 * radius);
    context.globalAlpha = 1;
  }

  function paintPixels(inView, { x, y }, view, ratio) {
    const { width, height } = canvas;
    if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
    const buffer = new Uint32Array(image.data.buffer).fill(0);
    const colors = [NO_CLASS, ...app.state.classes.keys()].map((code) => pixelOf(color(code)));
    const [faint, ink] = [pixelOf(FILTERED_OUT), pixelOf(INK)];
    const side = Math.round(ratio * (inView.length > 10 * MOST_SHAPES ? 1 : inView.length > 3 * MOST_SHAPES ? 2 : 3));
    // The loop runs for every row in every frame, so it looks up nothing but arrays.
    const [startX, startY] = [view.toX(0) * ratio, view.toY(0) * ratio];
    const [scaleX, scaleY] = [view.scaleX * ratio, view.scaleY * ratio];
    const { codes, isShown: areShown, selected } = rows;
    for (let place = 0; place < inView.length; place++) {
      const row = inView[place];
      const left = Math.min((startX + x[row] * scaleX) | 0, width - side);
      const top = Math.min((startY + y[row] * scaleY) | 0, height - side);
      const isShown = areShown[row];
      const value = !isShown ? faint : selected.size && selected.has(row) ? ink : colors[(codes[row] | 0) + 1];
      for (let j = top; j < top + side; j++) {
        for (let at = j * width + left, end = at + side; at < end; at++) {
          // A row that is filtered out, or any row over a selected one, stays behind.
          if (!buffer[at] || (isShown && buffer[at] !== ink)) buffer[at] = value;
        }
      }
    }
    context.putImageData(image, 0, 0);
  }

  function paintCaptions(captions, view) {
    const taken = [];
    context.font = `600 12px ${getComputedStyle(canvas).fontFamily}`;
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    for (const caption of captions) {
      const name = className(caption.code);
      const text = name.length > CAPTION_LENGTH ? `${name.slice(0, CAPTION_LENGTH - 1)}…` : name;
      const half = context.measureText(text).width / 2 + 6;
      const [centre, y] = [view.toX(caption.x), view.toY(caption.y) - CAPTION_RISE];
      if (centre < 0 || centre > view.width) continue;
      const x = Math.min(Math.max(centre, half), view.width - half);
      if (taken.some((t) => Math.abs(t.x - x) < t.half + half && Math.abs(t.y - y) < 30)) continue;
      taken.push({ x, y, half });
      context.beginPath();
      context.roundRect(x - half + 2, y - 8, 2 * half - 4, 16, 4);
      context.fillStyle = "#ffffffd9";
      context.fill();
      context.fillStyle = INK;
      context.fillText(text, x, y);
    }
  }

  /** Paint the rows `inView` at their places (`x`, `y`), and the `lasso` being drawn. */
  return function paint({ x, y, captions }, view, inView, lasso) {
    const ratio = devicePixelRatio;
    const [width, height] = [Math.round(view.width * ratio), Math.round(view.height * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, view.width, view.height);
    const [xOf, yOf] = [(row) => view.toX(x[row]), (row) => view.toY(y[row])];
    const radius = inView.length > MOST_SHAPES / 4 ? 2.2 : 3.4;
    const paintAll = (some) => {
      for (const row of some) paintShape(row, xOf(row), yOf(row), radius);
    };
    const given = [];
    for (let place = 0; place < inView.length; place++) {
      if (rows.known[inView[place]] && rows.isShown[inView[place]]) given.push(inView[place]);
    }
    if (inView.length > MOST_SHAPES) {
      paintPixels(inView, { x, y }, view, ratio);
    } else {
      paintAll(inView.filter((row) => !rows.isShown[row]));
      paintAll(inView.filter((row) => rows.isShown[row] && !rows.known[row]));
    }
    if (given.length <= MOST_SHAPES) paintAll(given);
    paintCaptions(captions, view);
    if (rows.chosen !== null) {
      trace(0, xOf(rows.chosen), yOf(rows.chosen), 11);
      outline("#fff", 6);
      outline(INK, 2.5);
    }
    if (lasso) {
      context.strokeStyle = INK;
      context.lineWidth = 1.5;
      context.stroke(lasso);
    }
  };
}
