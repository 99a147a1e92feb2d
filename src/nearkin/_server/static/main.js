// The frame around the views: which one shows, what is saved, and what went wrong.

import { showAbout } from "./about.js";
import audit from "./audit.js";
import { guardClicks } from "./clicks.js";
import { busy, button, count, fill, h, isTyping } from "./dom.js";
import explore from "./explore.js";
import history from "./history.js";
import label from "./label.js";
import review from "./review.js";
import { app, follow, showError, watch } from "./server.js";
import { redo, undo, whatHappened } from "./undoing.js";

/** @type {Map<string, import("../api.js").View>} */
const views = new Map(Object.entries({ label, explore, review, history, audit }));
const byId = (id) => document.getElementById(id);
const wanted = () => (views.has(location.hash.slice(1)) ? location.hash.slice(1) : "label");
let shown = null;

// Rewriting the same words would have a screen reader say them again.
function say(element, text, ...children) {
  if (element.dataset.text === text) return;
  element.dataset.text = text;
  fill(element, children.length ? children : text);
}

function drawAlert() {
  const text = app.lost ?? app.error ?? app.state?.problem ?? "";
  const dismiss = text === app.error && button("Dismiss", () => showError(null));
  byId("alert").hidden = !text;
  say(byId("alert"), text, h("p", text), dismiss);
}

function drawFrame() {
  const { table, state } = app;
  document.title = `${table.target} in ${table.name}`;
  say(byId("title"), document.title, h("bdi", table.target), h("span.soft", ` in ${table.name}`));
  const fitting = state.busy ? "Learning…" : state.has_model && !state.problem ? "Model up to date" : "";
  say(byId("fitting"), fitting);
  byId("fitting").classList.toggle("busy", state.busy);
  say(byId("saved"), whatHappened());
  for (const [id, what] of [
    ["undo", state.last_change],
    ["redo", state.last_undone],
  ]) {
    Object.assign(byId(id), { disabled: !what, title: what ?? "" });
  }
  const notes = state.warnings.length ? `⚠ ${count(state.warnings.length, "warning")} ` : "Notes and keys ";
  say(byId("about"), notes, notes, h("kbd", "?"));
  byId("about").classList.toggle("flag", state.warnings.length > 0);
}

function update() {
  drawAlert();
  if (!app.state) return;
  drawFrame();
  const view = views.get(wanted());
  if (view !== shown) {
    shown = view;
    fill(document.querySelector("main"), view.element).scrollTop = 0;
    for (const link of document.querySelector("nav").querySelectorAll("a")) {
      link.ariaCurrent = link.hash === `#${wanted()}` ? "page" : null;
    }
    view.open?.();
  }
  view.update();
}

function press(event) {
  if (!shown || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const step = { "[": -1, "]": 1 }[event.key];
  if (isTyping(event) && event.target.value) return;
  const letter = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
  if (letter === "z" || letter === "y") {
    event.preventDefault();
    if (!event.repeat) (letter === "y" || event.shiftKey ? redo : undo)();
  } else if (isTyping(event)) {
    return;
  } else if (step && !event.metaKey) {
    const names = [...views.keys()];
    location.hash = names.at((names.indexOf(wanted()) + step) % names.length);
  } else if (event.key === "?") {
    showAbout();
  } else {
    shown.press?.(event);
  }
}

fill(document.querySelector("main"), h("div.empty", busy("Opening the table…")));
byId("undo").addEventListener("click", undo);
byId("redo").addEventListener("click", redo);
byId("about").addEventListener("click", () => app.state && showAbout());
addEventListener("hashchange", update);
addEventListener("keydown", press);
guardClicks();
watch(update);
follow();
