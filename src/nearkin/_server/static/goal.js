// The goal on the Label view: what it is, how far there is to go, and what can be said.

import { classSizes } from "./audit-results.js";
import { classesByName } from "./classes.js";
import { count, fill, h, inTurn, menu, number, options, patch } from "./dom.js";
import { app, change, getJson } from "./server.js";

const SHARES = [0.8, 0.9, 0.95, 0.98, 0.99];
const USUAL_SHARE = 0.95;
const [ALL_ROWS, NO_GOAL] = ["all", "none"];
const SVG = "http://www.w3.org/2000/svg";

function choose() {
  const values = { share: Number(share.value) };
  if (subject.value === NO_GOAL) change("drop_goal");
  else if (subject.value === ALL_ROWS) change("aim_at_accuracy", values);
  else change("aim_at_recall", { ...values, name: app.state.classes[subject.value].name });
  // The keys belong to the row again.
  share.blur();
  subject.blur();
}

const share = menu("Share that the goal asks for", [], choose);
const subject = menu("Goal", [], choose);
const bar = h("progress", { "aria-label": "Progress toward the goal", max: 1, value: 0 });
const left = h("span.soft");
const plot = document.createElementNS(SVG, "svg");
const figures = h("div.figures");
let verdict = null;
let loaded = null;
let offered = null;

/** The goal's menus, its progress and its three figures. */
export const goalBar = h("div", h("div.goal", h("b", "Goal"), share, subject, bar, left, plot), figures);

/** The sentence, the classes' sizes and the caveats; it is empty without a goal. */
export function verdictDetails() {
  return (
    verdict && [h("h2", verdict.sentence), verdict.caveats.map((text) => h("p.soft", text)), classSizes(verdict.counts)]
  );
}

function drawMenus({ goal, classes }) {
  const now = JSON.stringify([goal, classes.map(({ name }) => name)]);
  if (now === offered) return;
  offered = now;
  const shares = [...new Set([...SHARES, goal?.share ?? USUAL_SHARE])].sort();
  fill(share, options(shares.map((value) => [value, `${+(100 * value).toFixed(4)}%`])));
  const searches = classesByName().map(([code, { name }]) => [code, `of “${name}” found`]);
  fill(subject, options([[ALL_ROWS, "of all rows right"], ...searches, [NO_GOAL, "none: label freely"]]));
  share.value = String(goal?.share ?? USUAL_SHARE);
  share.hidden = !goal;
  if (!goal) subject.value = NO_GOAL;
  else subject.value = goal.find === null ? ALL_ROWS : String(classes.findIndex(({ name }) => name === goal.find));
}

function drawPlot(points) {
  const [width, height] = [0, 1].map((axis) => Math.max(1, ...points.map((point) => point[axis])));
  const line = document.createElementNS(SVG, "polyline");
  line.setAttribute("points", points.map(([x, y]) => `${(100 * x) / width},${29 - (28 * y) / height}`).join(" "));
  const title = document.createElementNS(SVG, "title");
  title.textContent = "The estimate of the answers that are left, as the answers came in";
  plot.setAttribute("viewBox", "0 0 100 30");
  plot.setAttribute("role", "img");
  plot.replaceChildren(title, line);
}

function whatIsLeft({ certified, answers_left: nLeft }) {
  if (certified) return "✓ Met";
  if (nLeft === null) return "Too early to estimate";
  return nLeft ? `About ${count(nLeft, "answer")} left` : "Too many rows were skipped";
}

function drawVerdict() {
  const isShown = Boolean(verdict && app.state.goal && !app.state.audit);
  bar.hidden = left.hidden = figures.hidden = !isShown;
  plot.style.display = isShown ? "" : "none";
  if (!isShown) return;
  const { n_answered: nAnswered, answers_left: nLeft, certified, forecasts } = verdict;
  bar.value = certified ? 1 : nLeft ? nAnswered / (nAnswered + nLeft) : 0;
  patch(left, whatIsLeft(verdict));
  drawPlot(nLeft === null ? [] : [...forecasts, [nAnswered, nLeft]]);
  patch(
    figures,
    verdict.breakdown.map(([meaning, n]) => h("div", h("b", number(n)), meaning)),
  );
}

const listeners = new Set();

// It is fetched apart from the state, so that the next row never waits for it.
const load = inTurn(async () => {
  if (loaded === app.state.version) return;
  loaded = app.state.version;
  verdict = app.state.goal ? await getJson("verdict").catch(() => null) : null;
  drawVerdict();
  for (const listener of listeners) listener();
});

/** Bring the goal up to date, and call `listener` whenever a new verdict has come. */
export function updateGoal(listener) {
  listeners.add(listener);
  drawMenus(app.state);
  drawVerdict();
  load();
}
