// The view in which a random sample is planned and answered, and the results are taken.

import { auditDetails, auditFigures } from "./audit-results.js";
import { busy, button, count, dialog, fill, h, inTurn, menu, number } from "./dom.js";
import { downloads, updateDownloads } from "./downloads.js";
import { classPicker } from "./picker.js";
import { wholeRow } from "./rows.js";
import { app, change, getJson } from "./server.js";

const USUAL_SIZE = 200;
// The chance that a certificate is wrong, from which follows the smallest useful sample.
const RISK = 0.05;

const size = h("input", { type: "number", min: 1, required: true, "aria-label": "Rows to check" });
const accept = menu("Share that must be right", [[0.8, "80%"], [0.9, "90%"], [0.95, "95%"], [0.99, "99%"]], drawPlan);
accept.value = 0.95;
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
      "the accuracy and the classes’ sizes, and certifies the surest rows. The sample’s size is " +
      "fixed now, and the labels are frozen until you end the audit.",
  ),
  h("div.buttons", "Check", size, "rows, and certify those of which", accept, "are right.", start),
  planNote,
);

const picker = classPicker((choice) => change("answer", { row: app.state.card.row, ...choice }));
const figures = h("div.figures");
const card = h("article.card");
const answers = h("aside", picker.element, h("p.soft", "Give your best answer for hard rows too: skipping them would flatter the result."));
const details = h("div");
const ending = h("div.buttons", button("End the audit, and label more", confirmEnd));
const work = h("div.work", card, answers, h("section", details, ending));
const running = h("div", figures, work);
let found = null;
let loaded = null;
let shownRow = null;

function drawPlan() {
  const { classes, has_model: hasModel } = app.state;
  const nOpen = app.table.n_rows - classes.reduce((sum, one) => sum + one.n_labels, 0);
  const fewest = Math.ceil(Math.log(RISK) / Math.log(accept.value));
  size.max = nOpen;
  size.defaultValue = Math.min(USUAL_SIZE, nOpen);
  start.disabled = !hasModel || !nOpen;
  if (!hasModel) fill(planNote, "Label rows of at least two classes first.");
  else if (!nOpen) fill(planNote, "Every row has a label, so there is nothing to check.");
  else fill(planNote, `Certifying takes at least ${fewest} rows, and more if some are wrong. Without a label: ${count(nOpen, "row")}.`);
}

function confirmEnd() {
  const end = () => (element.close(), change("end_audit"));
  const element = dialog(
    "End the audit?",
    h(
      "p",
      "Its results hold for this model alone, so download them first. Your answers " +
        `(${number(app.state.audit.n_answered)}) become labels, and the next audit draws new rows.`,
    ),
    h("div.buttons", button("Keep the audit", () => element.close()), button("End the audit", end, ".primary")),
  );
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

function update() {
  const { audit, card: row } = app.state;
  [plan.hidden, running.hidden] = [Boolean(audit), !audit];
  card.hidden = answers.hidden = !(audit && row);
  work.classList.toggle("across", card.hidden);
  updateDownloads();
  if (!audit) {
    found = null;
    fill(details);
    return drawPlan();
  }
  fill(figures, auditFigures(found));
  loadResults();
  if (!row) return;
  if (row.row !== shownRow) {
    fill(card, h("div.heading", h("h2", `Row ${row.row}`), h("span.soft", "drawn at random; its prediction is hidden")), wholeRow(row));
  }
  shownRow = row.row;
  picker.show(row.row);
}

export default {
  element: h("div.page", plan, running, downloads),
  update,
  press: (event) => answers.hidden || picker.press(event),
};
