// The view in which the results are taken, and in which one model can be audited.

import { askedRow } from "./asked-row.js";
import { auditDetails, auditFigures } from "./audit-results.js";
import { ask, busy, button, count, fill, h, inTurn, menu, number } from "./dom.js";
import { downloads, updateDownloads } from "./downloads.js";
import { updateGoal, verdictDetails } from "./goal.js";
import { wholeRow } from "./rows.js";
import { app, change, getJson } from "./server.js";

const USUAL_SIZE = 200;

const size = h("input", { type: "number", min: 1, required: true, "aria-label": "Rows to check" });
const accept = menu(
  "Share that must be right",
  [
    [0.8, "80%"],
    [0.9, "90%"],
    [0.95, "95%"],
    [0.99, "99%"],
  ],
  drawPlan,
);
accept.value = "0.95";
const planNote = h("p.soft");
const start = h("button.primary", "Draw the sample");
const plan = h(
  "form.plan",
  {
    onsubmit(event) {
      event.preventDefault();
      change("start_audit", { count: Number(size.value), accept: Number(accept.value) });
    },
  },
  h("h2", "Audit"),
  h(
    "p",
    "Give the true class of some random rows, without seeing their predictions. That measures " +
      "the accuracy and the classes’ sizes, and certifies this model’s surest rows. The labels " +
      "are frozen until you end the audit. To certify the whole table, set a goal on the Label view.",
  ),
  h("div.buttons", "Check", size, "rows, and certify those of which", accept, "are right.", start),
  planNote,
);

const { picker, follow } = askedRow(() => update(), { inAudit: true });
const figures = h("div.figures");
const card = h("article.card");
const answers = h(
  "aside",
  picker.element,
  h("p.soft", "Give your best answer for hard rows too: skipping them would flatter the result."),
);
const details = h("div");
const ending = h("div.buttons", button("End the audit, and label more", confirmEnd));
const work = h("div.work", card, answers, h("section", details, ending));
const running = h("div", figures, work);
const verdict = h("div");
let found = null;
let loaded = null;
let shownRow = null;

async function drawPlan() {
  const { n_labelled: nLabelled, has_model: hasModel } = app.state;
  const nOpen = app.table.n_rows - nLabelled;
  start.disabled = !hasModel || !nOpen;
  if (!hasModel) return fill(planNote, "Label rows of at least two classes first.");
  if (!nOpen) return fill(planNote, "Every row has a label, so there is nothing to check.");
  const { fewest } = await getJson(`audit/plan?percent=${Math.round(100 * Number(accept.value))}`).catch(() => ({
    fewest: 1,
  }));
  // A smaller sample could not certify a row, even if all of it were right.
  [size.min, size.max] = [fewest, String(nOpen)];
  size.defaultValue = String(Math.min(Math.max(USUAL_SIZE, fewest), nOpen));
  fill(
    planNote,
    `Certifying takes at least ${count(fewest, "row")}, and more if some are wrong. Without a label: ${count(nOpen, "row")}.`,
  );
}

async function confirmEnd() {
  const meaning =
    "Its results hold for this model alone, so download them first. Your answers " +
    `(${number(app.state.audit.n_answered)}) become labels, and the next audit draws new rows.`;
  if (await ask("End the audit?", meaning, "End the audit")) change("end_audit");
}

const loadResults = inTurn(async () => {
  if (loaded === app.state.version) return;
  loaded = app.state.version;
  if (app.state.busy) fill(details, busy("Waiting for the model…"));
  try {
    found = await getJson("audit");
    if (!app.state.audit) return;
    fill(figures, auditFigures(found));
    fill(details, found && auditDetails(found));
  } catch (error) {
    fill(details, h("p.failure", error.message));
  }
});

const drawVerdict = () => fill(verdict, !app.state.audit && verdictDetails());

function update() {
  const { audit } = app.state;
  const row = follow(audit && app.state.card);
  [plan.hidden, running.hidden] = [Boolean(audit) || app.table.has_tags, !audit];
  card.hidden = answers.hidden = !(audit && row);
  work.classList.toggle("across", card.hidden);
  updateDownloads();
  updateGoal(drawVerdict);
  drawVerdict();
  if (!audit) {
    found = null;
    fill(details);
    return drawPlan();
  }
  fill(figures, auditFigures(found));
  loadResults();
  if (!row) return;
  if (row.row !== shownRow) {
    fill(
      card,
      h("div.heading", h("h2", `Row ${row.row}`), h("span.soft", "drawn at random; its prediction is hidden")),
      wholeRow(row),
    );
  }
  shownRow = row.row;
  picker.show(row.row);
}

export default {
  element: h("div.page", running, verdict, downloads, plan),
  update,
  press: (event) => answers.hidden || picker.press(event),
};
