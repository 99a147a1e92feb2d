// How a class looks: a colour, a shape and its name, so that colour is never the only cue.

import { h } from "./dom.js";
import { app } from "./server.js";

// The report's colours: Okabe and Ito's, then Paul Tol's.
const PALETTE = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#d55e00",
  "#56b4e9",
  "#332288",
  "#999933",
  "#882255",
  "#777777",
];
export const NO_CLASS = -1;

// A class keeps its slot, and so its looks, when another is merged or removed.
const slotOf = (code) => app.state.classes[code]?.slot ?? 0;

export function color(code) {
  if (code === NO_CLASS) return "#9aa5b1";
  const slot = slotOf(code);
  return PALETTE[slot] ?? `hsl(${(slot * 137.5) % 360} 60% ${35 + (slot % 3) * 10}%)`;
}

function polygon(corners, radius, turn) {
  return Array.from({ length: corners }, (_, i) => {
    const angle = 2 * Math.PI * (turn + i / corners);
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
}

// A circle, a square, a triangle, a diamond and a triangle on its tip, of like areas.
const SHAPES = [
  [14, 1, 0],
  [4, 1.25, 1 / 8],
  [3, 1.35, 0],
  [4, 1.25, 0],
  [3, 1.35, 1 / 2],
].map(([corners, radius, turn]) => polygon(corners, radius, turn));

/** Return the corners of a class's shape, about one from its centre. */
export function shape(code) {
  // Each round of the shapes starts one later, or the two blues would both be circles.
  const place = slotOf(code);
  return SHAPES[(place + Math.floor(place / SHAPES.length)) % SHAPES.length];
}

export function marker(code) {
  const corners = shape(code).map(([x, y]) => `${50 + 37 * x}% ${50 + 37 * y}%`);
  return h("i.marker", { style: { background: color(code), clipPath: `polygon(${corners})` } });
}

/** What the page calls the things that rows are labelled with. */
export const noun = () => (app.table.has_tags ? "tag" : "class");
export const nounTitle = () => (app.table.has_tags ? "Tag" : "Class");

export const className = (code) => app.state.classes[code]?.name ?? (app.table.has_tags ? "other" : "no class yet");

/** Return the classes as [code, class] pairs, in the order of their names. */
export const classesByName = () =>
  [...app.state.classes.entries()].sort(([, a], [, b]) => a.name.localeCompare(b.name));

/** Return a name that may wrap after its underscores. */
const wrappable = (name) => name.split(/(?<=_)/).map((part, place) => [place > 0 && h("wbr"), part]);

export const tag = (code) =>
  h("span.tag", { title: className(code) }, marker(code), h("bdi", wrappable(className(code))));

/** Return a row's class, or all its tags. */
export function tags(codes) {
  if (!app.table.has_tags) return codes.map(tag);
  return h("span.tags", codes.length ? codes.map(tag) : h("span.soft", "no tag"));
}
