// Choose a row's tags: a key or a click ticks one, and Enter saves them all.

import { className, tags } from "./classes.js";
import { button, count, h, isComposing, isTyping, patch } from "./dom.js";
import { classPicker, TYPING_MS } from "./picker.js";
import { app, change } from "./server.js";

const CONTROLS = "button, a, select";

/**
 * Return a picker that calls `save` with a change's `names`. That returns whether the
 * change was saved. `onEmpty` is called when typed text is deleted.
 */
export function tagPicker(save, { hasKeys = true, onEmpty = () => {} } = {}) {
  let ticked = new Set();
  let [shownRow, predicted, isEdited, savedAt] = [undefined, [], false, -Infinity];
  const names = () => app.state.classes.map(({ name }) => name).filter((name) => ticked.has(name));

  const picker = classPicker(toggle, { hasKeys, onEmpty, isTicked: (name) => ticked.has(name) });
  // A long list scrolls, and no tick may be saved unseen.
  const summary = h("p.ticked");
  const confirmButton = button("", confirm, ".primary");
  const takeButton = button(["As predicted ", hasKeys && h("kbd", "Space")], () => tick(predicted));

  function draw() {
    const { length } = names();
    patch(confirmButton, length ? `Save ${count(length, "tag")} ` : "No tag applies ", h("kbd", "↵"));
    patch(summary, tags(app.state.classes.flatMap(({ name }, code) => (ticked.has(name) ? [code] : []))));
    takeButton.hidden = !predicted.length;
    picker.redraw();
  }

  function tick(some) {
    [ticked, isEdited] = [new Set(some), true];
    // Enter belongs to the tags now, and not to a button that was clicked before.
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    if (focused.matches(CONTROLS)) focused.blur();
    if (!hasKeys) queueMicrotask(picker.focus);
    draw();
  }

  async function toggle({ name, existing }) {
    if (existing) {
      tick(ticked.has(name) ? names().filter((other) => other !== name) : [...ticked, name]);
      return true;
    }
    const nBefore = app.state.classes.length;
    if (!(await change("add_class", { name }))) return false;
    if (app.state.classes.length > nBefore) tick([...ticked, className(app.state.classes.length - 1)]);
    return true;
  }

  async function confirm() {
    // A second Enter would say of the next row, unseen, that no tag applies.
    if (app.saving || picker.hasText() || (!isEdited && performance.now() - savedAt < TYPING_MS)) return;
    if (await save({ names: names(), existing: true })) [isEdited, savedAt] = [false, performance.now()];
  }

  /** Show a row with the tags `codes` ticked. Ticks that the user has changed stay. */
  function show(row, chances = null, codes = [], predictedCodes = []) {
    if (row !== shownRow) isEdited = false;
    if (!isEdited) ticked = new Set(codes.map(className));
    [shownRow, predicted] = [row, predictedCodes.map(className)];
    picker.show(row, chances);
    draw();
  }

  /** Handle a key that was pressed outside any field. */
  function press(event) {
    const isOwn = !isTyping(event) && !event.target.matches(`${CONTROLS}, input`);
    if (isOwn && (event.key === "Enter" || event.key === " ")) {
      event.preventDefault();
      if (event.key === "Enter") confirm();
      else if (predicted.length) tick(predicted);
    } else {
      picker.press(event);
    }
  }

  const element = h("div", h("div.buttons", confirmButton, takeButton), summary, picker.element);
  picker.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || isComposing(event)) return;
    event.preventDefault();
    confirm();
  });
  return { element, show, press, focus: picker.focus, hasText: () => isEdited || picker.hasText() };
}
