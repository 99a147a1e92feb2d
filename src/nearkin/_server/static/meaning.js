// Offer to read free text by its meaning, and show how far that has come.

import { button, fill, h, number } from "./dom.js";
import { app, change } from "./server.js";

export const meaningBar = h("div.meaning", { hidden: true });
let shown = null;
let wasAsked = false;
let isDismissed = false;

const dismiss = (label) =>
  button(label, () => {
    isDismissed = true;
    updateMeaning();
  });

function content({ by_words: byWords, installed, task, problem }) {
  if (task) {
    const [title, done, total] = task;
    const isCounted = total > 1;
    return [
      h("p", title, isCounted ? `: ${number(done)} of ${number(total)}.` : "…", " You can go on labelling."),
      h("progress", { "aria-label": title, max: isCounted && total, value: isCounted && done }),
    ];
  }
  if (isDismissed || app.state.audit) return null;
  if (!byWords) {
    const advice = "Text is now read by its meaning. Add --embed to your next commands to keep it so.";
    return wasAsked ? [h("p", { role: "status" }, advice), dismiss("Close")] : null;
  }
  const offer = "Reading the text by its meaning usually predicts much better.";
  if (!installed) {
    return [h("p", offer, " For that, run pip install 'nearkin[embed]' and start again."), dismiss("Close")];
  }
  return [
    problem ? h("p.failure", problem) : h("p", offer, " That downloads a model once, and sends no data."),
    button(problem ? "Try again" : "Read by meaning", () => change("embed")),
    dismiss("Not now"),
  ];
}

export function updateMeaning() {
  const { meaning, audit } = app.state;
  wasAsked ||= meaning.by_words && Boolean(meaning.task);
  const now = JSON.stringify([meaning, isDismissed, Boolean(audit)]);
  if (now === shown) return;
  shown = now;
  const children = content(meaning);
  fill(meaningBar, children).hidden = !children;
}
