// The view of what deserves a second look: suspect labels, groups without labels, and
// classes that are confused.

import { mergeClasses } from "./class-editor.js";
import { className, NO_CLASS, tag, tags } from "./classes.js";
import { busy, button, count, empty, figure, h, inTurn, number, percent, plural, refill } from "./dom.js";
import { showOnly } from "./filters.js";
import { rowList } from "./rows.js";
import { labelRow } from "./selection.js";
import { app, change, getJson } from "./server.js";

const element = h("div.page");
// Whether the next load holds the labels out again, and the version that was loaded.
let anew = false;
let loaded = null;

/** Return a button that changes labels, which an audit forbids. */
const changer = (label, action) => Object.assign(button(label, action), { disabled: Boolean(app.state.audit) });

function explore(numbers, name) {
  showOnly(numbers, name);
  location.hash = "explore";
}

/** Return what speaks against a row's label, and the button that would change it so. */
function objection({ row, label: seen, answered, likeliest, chance }) {
  const name = className(likeliest);
  const offer = (title, action) =>
    likeliest !== NO_CLASS && changer(title, () => change(action, { rows: [row], name, existing: true, seen }));
  if (!app.table.has_tags) return ["looks like", chance, offer(`Change to ${name}`, "label")];
  if (answered.includes(likeliest)) return ["does not look like", 1 - chance, offer(`Take ${name} away`, "take_tag")];
  return ["also looks like", chance, offer(`Add ${name}`, "add_tag")];
}

function suspect(card) {
  const { row, label: seen, answered, likeliest } = card;
  const [words, chance, mend] = objection(card);
  return h(
    "article.case",
    h(
      "p",
      h("b", `Row ${row}`),
      " is labelled ",
      tags(answered),
      `, but ${words} `,
      tag(likeliest),
      ` (${percent(chance)}).`,
    ),
    rowList(card.nearest.slice(0, 3), card),
    h(
      "div.buttons",
      mend,
      changer(app.table.has_tags ? "Other tags" : "Another class", () => labelRow(card)),
      button("Keep the label", () => change("confirm", { row, seen })),
    ),
  );
}

function group({ n_rows: nRows, rows, examples }) {
  const { row } = examples[0];
  return h(
    "article.case",
    h("p", h("b", count(nRows, "similar row")), ", of which these are the most central."),
    rowList(examples),
    h(
      "div.buttons",
      changer(`Label row ${row}`, () => labelRow(examples[0])),
      button("Explore the group", () => explore(rows)),
    ),
  );
}

function confusion({ truth, predicted, n_wrong: nWrong, n_checked: nChecked }) {
  const [old, kept] = [className(truth), className(predicted)];
  return h(
    "tr",
    h("td", tag(truth)),
    h("td", tag(predicted)),
    h("td.number", `${number(nWrong)} of ${number(nChecked)}`),
    h(
      "td.number",
      button("Explore", () => explore(null, old)),
      changer("Merge", () => mergeClasses(old, kept)),
    ),
  );
}

function section(title, meaning, none, items, wrap = (all) => all) {
  return h("section", h("h2", title), h("p.soft", meaning), items.length ? wrap(items) : h("p.none", none));
}

function describe(found) {
  const { error, obstacle, suspects, groups, confusions } = found;
  const hasClasses = !app.table.has_tags;
  const table = (lines) =>
    h(
      "table.confusions",
      h("thead", h("tr", h("th", "Labelled"), h("th", "Taken for"), h("th.number", "Labels"), h("th"))),
      h("tbody", lines),
    );
  return [
    h(
      "div.figures",
      figure(error ? number(found.n_suspects) : "–", plural(found.n_suspects, "suspect label")),
      hasClasses &&
        figure(groups.length ? number(groups.length) : "?", `${plural(groups.length, "group")} without labels`),
      error
        ? figure(percent(error.value), `of held-out labels missed (${percent(error.low)} to ${percent(error.high)})`)
        : figure("–", "of held-out labels missed"),
    ),
    h(
      "p.soft",
      `Suggested rows are the hard ones, so only ${hasClasses ? "an audit" : "a goal"} tells how often the others are right.`,
    ),
    !found.is_current && h("p.warnings", "The labels have changed since this review. ", button("Review again", open)),
    section(
      "Suspect labels",
      "Each is very unlikely when it is held out. It is shown with its nearest labelled rows.",
      obstacle ?? "No label looks wrong beside the others. A mistake that was made throughout would not show.",
      suspects.map(suspect),
    ),
    hasClasses &&
      section(
        "Groups that no label reaches",
        "Each may be a new class, or another style of a known one. Either way, a label there helps.",
        "None stands out, which does not show that every class has a label. A class whose rows lie among " +
          "the others’ goes unseen here. The random rows of a goal or an audit would bring it up.",
        groups.map(group),
      ),
    hasClasses &&
      section(
        "Confused classes",
        "What held-out labels were taken for. More labels tell two classes apart; if they are one, merge them.",
        obstacle ?? "No held-out label was taken for another class.",
        confusions.map(confusion),
        table,
      ),
  ];
}

const load = inTurn(async () => {
  const { version, has_model: hasModel, busy: isBusy } = app.state;
  if (version === loaded) return;
  loaded = version;
  if (!hasModel) {
    anew = true;
    const link = h("a.button.primary", { href: "#label" }, "Label rows");
    const nothing = empty(
      "Nothing to review yet",
      h("p", `Label ${app.table.has_tags ? "a few rows" : "rows of at least two classes"} first.`),
      link,
    );
    return refill(element, isBusy ? h("div.empty", busy("Learning…")) : nothing);
  }
  const path = anew ? "review?anew" : "review";
  if (anew) refill(element, h("div.empty", busy("Holding out a fifth of the labels at a time…")));
  anew = false;
  try {
    refill(element, describe(await getJson(path)));
  } catch (error) {
    refill(element, empty("The review failed", h("p.failure", error.message), button("Try again", open)));
  }
});

function open() {
  [anew, loaded] = [true, null];
  load();
}

export default { element, open, update: load };
