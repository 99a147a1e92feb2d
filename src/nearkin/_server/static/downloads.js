// The buttons that hand out the labelled table, the model and the report.

import { busy, button, fill, h, menu } from "./dom.js";
import { app, request } from "./server.js";

const format = menu("Format of the table", [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
  ["parquet", "Parquet"],
  ["tsv", "TSV"],
]);
const outcome = h("div", { role: "status" });
const caveat = h("p.soft");

async function download(name) {
  const fileName = `${app.table.name.replace(/\.\w+$/, "")}-${name}`;
  fill(outcome, busy(`Making ${fileName}…`));
  try {
    const href = URL.createObjectURL(await (await request(`downloads/${name}`)).blob());
    h("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    fill(outcome, h("p.soft", `✓ Made ${fileName}.`));
  } catch (error) {
    fill(outcome, h("p.failure", error.message));
  }
}

const offer = (title, meaning, ...controls) =>
  h("article", h("h3", title), h("p.soft", meaning), h("div.buttons", controls));

export const downloads = h(
  "section",
  h("h2", "Download"),
  caveat,
  h(
    "div.offers",
    offer(
      "Labelled table",
      "Every row and column, with its label and confidence.",
      button("Download the table", () => download(`labelled.${format.value}`), ".primary"),
      format,
    ),
    offer(
      "Model",
      "For labelling other tables with nearkin predict.",
      button("Download the model", () => download("model.nearkin")),
    ),
    offer(
      "Report",
      "One page to share. It shows some of the cells.",
      button("Download the report", () => download("report.html")),
    ),
  ),
  outcome,
);

export function updateDownloads() {
  const { audit, goal, has_model: hasModel } = app.state;
  for (const control of downloads.querySelectorAll("button")) control.disabled = !hasModel;
  if (!hasModel) fill(caveat, `These need labels ${app.table.has_tags ? "on a few rows" : "of at least two classes"}.`);
  else if (!audit && goal) fill(caveat, "The table’s column “verdict” says what has been shown so far.");
  else if (!audit) fill(caveat, "Without a goal or an audit, the confidences are only estimates.");
  else if (audit.n_answered < audit.size) fill(caveat, "The audit’s rows that have no answer yet count as wrong.");
  else fill(caveat, "The table’s column “accepted” marks the certified rows, and those whose class you gave.");
}
