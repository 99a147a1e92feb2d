// The view in which the most useful rows are labelled, one after another.

import { askedRow } from "./asked-row.js";
import { editClasses } from "./class-editor.js";
import { noun, tag, tags } from "./classes.js";
import {
  ask,
  busy,
  button,
  count,
  eachFrame,
  empty,
  figure,
  fill,
  h,
  isTyping,
  number,
  patch,
  percent,
  plural,
  refill,
} from "./dom.js";
import { goalBar, updateGoal, verdictDetails } from "./goal.js";
import { showSkipped } from "./history.js";
import { highlighter } from "./marks.js";
import { meaningBar, updateMeaning } from "./meaning.js";
import { noteButton, noteOf } from "./notes.js";
import { hasMessages, hasPictures, rowList, wholeRow } from "./rows.js";
import { app, change } from "./server.js";

const FEW_CLASSES = 5;

const { picker, skip, follow } = askedRow(() => update());
// The row on the screen, and what its cells were drawn from.
let shown = null;
let drawn = null;

const skipped = button("", showSkipped);
const edit = button("", editClasses);
const note = h("div");
const figures = h("div.figures");
const heading = h("div.heading");
const card = h("div");
const nearest = h("section");
const hint = h("p.soft");
const notice = h("div");
const nOutdated = h("span");
const outdated = h("p.soft", nOutdated, button("They have no later tag", denyLateTags));
const work = h(
  "div.work",
  h("article.card", heading, card, note),
  h(
    "aside",
    picker.element,
    hint,
    h(
      "div.buttons",
      button(["Skip ", h("kbd", "→")], skip),
      noteButton(() => shown),
      edit,
      skipped,
    ),
  ),
  nearest,
);

async function denyLateTags() {
  const meaning = `${count(app.state.n_outdated, "row")} will keep the tags that you gave, and count as answered.`;
  if (await ask("Does no later tag apply to them?", meaning, "None applies")) change("deny_late_tags");
}

function drawFigures({
  classes,
  has_model: hasModel,
  n_labelled: nLabelled,
  n_predicted: nPredicted,
  n_uncertain: nUncertain,
}) {
  const predicted = (value) => (hasModel ? number(value) : "–");
  patch(
    figures,
    figure(number(nLabelled), `of ${count(app.table.n_rows, "row")} labelled`),
    figure(number(classes.length), plural(classes.length, noun())),
    figure(predicted(nPredicted), "rows predicted"),
    figure(predicted(nUncertain), `under ${percent(app.table.uncertain_below)} confidence`),
  );
}

function whyNoRow({ audit, goal, busy: isBusy, n_fits: nFits, n_skipped: nSkipped }) {
  if (audit) {
    return empty(
      "The labels are frozen for the audit",
      h("p", "An audit holds for one model. End it there if you want to label more rows."),
      h("a.button.primary", { href: "#audit" }, "Go to the audit"),
    );
  }
  if (isBusy && !nFits) return h("div.empty", busy("Choosing the first row…"));
  const restore =
    nSkipped > 0 && button(`Bring back ${count(nSkipped, "skipped row")}`, () => change("restore_skipped"));
  const download = h("a.button.primary", { href: "#audit" }, "Download");
  if (goal) return h("div", verdictDetails(), h("div.buttons", restore, download));
  return empty(
    "No row is left to label",
    h("p", "Every row with measurements has a label", nSkipped ? " or was skipped." : "."),
    restore,
    download,
  );
}

function advice({ classes, checking, has_model: hasModel }) {
  if (checking) return "Give your best answer for a hard row too: a skipped one counts as wrong.";
  if (app.table.has_tags) {
    return classes.length
      ? "A tag’s key ticks it, or type its name and Enter. Then Enter saves the row."
      : "Type each of this row’s tags and press Enter. Then Enter saves the row.";
  }
  if (!classes.length) return "Type this row’s class and press Enter.";
  if (!hasModel) return "Press a class’s key, or type another. Predictions start with two classes.";
  return "Press a class’s key, or type its name and Enter.";
}

const step = (title, meaning) => h("li", h("b", title), h("p.soft", meaning));
const firstSteps = () =>
  h(
    "ol.steps",
    step("Label a few rows", "Each is the one that would teach the model most. The others are predicted as you go."),
    step("Explore and review", "See every row on a map, and look again at the labels that seem wrong."),
    step("Reach the goal", "Random rows check the predictions until the table is certified. Download it at any time."),
  );

const hasNumbers = () => !(hasPictures() || hasMessages());

function drawNearest() {
  const [row, hasModel] = [shown, app.state.has_model];
  // Numbers are easier to compare in one table than across the page.
  const subject = hasNumbers() ? { ...row, confidence: null } : null;
  patch(
    nearest,
    row?.nearest.length > 0 && [h("h3", "Nearest labelled rows"), rowList(row.nearest, subject)],
    !hasModel && firstSteps(),
  );
}

// One frame after the row itself, which a table of hundreds of cells would hold up.
const drawNearestSoon = eachFrame(eachFrame(drawNearest));

const drawNotice = () => refill(notice, work.hidden && whyNoRow(app.state));

function update() {
  const { state } = app;
  const row = follow(state.audit ? null : state.card);
  const isNewRow = row?.row !== shown?.row;
  shown = row;
  // Asked before any change, when the answer needs no new layout.
  const isScrolled = card.querySelector("dl")?.scrollTop > 0;
  drawFigures(state);
  figures.hidden = Boolean(state.goal && !state.audit);
  updateGoal(drawNotice);
  updateMeaning();
  outdated.hidden = !state.n_outdated;
  patch(nOutdated, `Answered before a tag came, and so counted as predicted: ${count(state.n_outdated, "row")}. `);
  work.hidden = !row;
  drawNotice();
  if (!row) return;
  const now = JSON.stringify([row.row, row.telling_words]);
  if (now !== drawn) (isScrolled && isNewRow ? fill : patch)(card, wholeRow(row, highlighter(row.telling_words)));
  drawn = now;
  patch(
    note,
    row.telling_words.length > 0 && h("p.soft.telling", "The marked words are typical of ", tag(row.code)),
    row.late.length > 0 &&
      h("p.soft", "You answered this row before there was ", tags(row.late), ". Tick what applies."),
    noteOf(row),
  );
  skipped.hidden = !state.n_skipped;
  patch(skipped, `${number(state.n_skipped)} skipped`);
  fill(
    heading,
    h("h2", `Row ${row.row}`),
    row.hidden && h("span.soft", "drawn at random; its prediction is hidden"),
    row.unfamiliar && h("span.flag", "Unlike any labelled row"),
  );
  drawNearestSoon();
  // A short list of classes leaves the whole width to a table of the nearest rows.
  work.classList.toggle("across", (hasNumbers() || !state.has_model) && state.classes.length <= FEW_CLASSES);
  patch(hint, advice(state));
  patch(edit, `Edit ${plural(2, noun())}`);
  picker.show(row.row, row.probabilities, row.answered, row.probabilities ? row.codes : []);
}

function press(event) {
  if (work.hidden) return;
  const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.repeat);
  // In a table that scrolls sideways, the arrow does that.
  if (event.key === "ArrowRight" && isPlain && !isTyping(event) && !event.target.closest(".scroll")) {
    event.preventDefault(); // A menu with the focus would go to its next item.
    skip();
  } else {
    picker.press(event);
  }
}

export default { element: h("div.page", meaningBar, goalBar, figures, outdated, notice, work), update, press };
