// Choose a class: by its key, by a click, or by typing its name or a new one.

import { choicesFor, classKeys, hasNumberedClasses, isDigit } from "./class-keys.js";
import { color, noun, nounTitle, tag } from "./classes.js";
import { meaningChanged } from "./clicks.js";
import { h, isComposing, isTyping, patch, percent, plural } from "./dom.js";
import { app, change } from "./server.js";

// Of more classes than this, the likeliest come first, and the space bar gives the first.
const FEW_CLASSES = 10;
// Nobody reads a new row so soon, so keys that come closer together belong to one word.
export const TYPING_MS = 300;
let nPickers = 0;

/** Whether a key starts a text. With AltGr or Option, or in an input method, it may too. */
function startsText(event) {
  if (event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"))) return false;
  return /^\S$/u.test(event.key) || event.key === "Dead" || isComposing(event);
}

/**
 * Return a picker that calls `choose` with a change's `name` and `existing`. That returns
 * whether the change was saved. `onEmpty` is called when typed text is deleted. With
 * `isTicked`, each name has a tick box, and choosing it again takes the choice back.
 */
export function classPicker(choose, { hasKeys = true, onEmpty = () => {}, isTicked = null } = {}) {
  nPickers += 1;
  const id = `classes-${nPickers}`;
  const input = h("input", {
    type: "text",
    role: "combobox",
    "aria-label": `Find or add a ${noun()}`,
    "aria-controls": id,
    "aria-expanded": "true",
    placeholder: `Type to find or add a ${noun()}`,
    maxlength: 200,
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => typed(),
    onfocus: () => draw(),
    onblur: () => draw(),
    onkeydown: navigate,
  });
  const list = h("ul", {
    id,
    role: "listbox",
    "aria-label": plural(2, nounTitle()),
    tabindex: -1,
    // The field keeps the focus, so that the list is not redrawn under the click.
    onmousedown: (event) => event.target !== list && event.preventDefault(),
    onclick: ({ target }) => target !== list && pick(choices[[...list.children].indexOf(target.closest("li"))]),
  });
  let [shownRow, subject] = [undefined, null];
  let [classes, choices, likeliest] = [[], [], null];
  // The place of the choice that Enter gives. With nothing typed there is none.
  let active = -1;
  // The last digit that was pressed outside the field, and the label that it is saving.
  let digit = null;
  // While the picker's own changes are under way, typed text is for the row after them.
  let [saving, takingBack] = [null, null];

  function option(choice, place) {
    const { name, code, key, chance, isNew } = choice;
    const description = app.state.classes[code]?.description;
    const isActive = place === active && document.activeElement === input;
    const isCompletion = place === 1 && active === 0 && choices[0].isNew;
    const showsKeys = hasKeys && document.activeElement !== input;
    return h(
      "li",
      {
        id: `${id}-${place}`,
        role: "option",
        "aria-selected": String(isActive),
        "aria-checked": isTicked && String(isTicked(name)),
      },
      h("kbd", isActive ? "↵" : isCompletion ? "Tab" : showsKeys && key),
      isNew ? h("span.tag", h("bdi", `Add the ${noun()} “${name}”`)) : tag(code),
      showsKeys && !isTicked && choice === likeliest && h("kbd", "Space"),
      chance !== undefined && [
        h("span.chance", percent(chance)),
        h("span.meter", { style: { width: percent(chance), background: color(code) } }),
      ],
      description ? h("span.description", { title: description, dir: "auto" }, description) : null,
    );
  }

  function draw() {
    choices = input.value.trim() ? choicesFor(input.value, classes) : classes;
    patch(list, choices.map(option));
    input.setAttribute("aria-activedescendant", choices[active] ? `${id}-${active}` : "");
  }

  function typed() {
    [active, list.scrollTop] = [input.value.trim() ? 0 : -1, 0];
    draw();
    if (!input.value) onEmpty();
  }

  function clear() {
    [input.value, active, digit] = ["", -1, null];
    input.blur();
    draw();
  }

  async function pick({ name, isNew = false }) {
    if (takingBack) await takingBack;
    if (app.saving) return false;
    saving = choose({ name, existing: !isNew });
    clear();
    const isSaved = await saving;
    saving = null;
    return isSaved;
  }

  /** The last digit began a name, such as "2nd class", so take back the label that it gave. */
  async function takeBack() {
    const { key, label, name } = digit;
    [input.value, digit] = [key, null];
    input.focus();
    if (isTicked) return choose({ name, existing: true });
    takingBack = label.then((isSaved) => isSaved && !app.didNothing && change("undo"));
    await takingBack;
    takingBack = null;
  }

  /** Whether the field holds only a digit that was hit by mistake for this key. */
  function isAfterStrayDigit(event) {
    const isShortcut = event.key === "ArrowRight" || classes.some(({ key }) => key === event.key);
    return (
      isShortcut && input.value === digit?.key && event.timeStamp - digit.time > TYPING_MS && !hasNumberedClasses()
    );
  }

  function navigate(event) {
    if (isComposing(event)) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (isAfterStrayDigit(event)) {
      clear();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: event.key, bubbles: true }));
    } else if (step && choices.length) {
      active = (Math.max(active, -step) + step + choices.length) % choices.length;
      draw();
      list.children[active].scrollIntoView({ block: "nearest" });
    } else if (event.key === "Tab" && !event.shiftKey && choices[0]?.isNew && choices.length > 1) {
      input.value = choices[Math.max(active, 1)].name;
      typed();
    } else if (event.key === "Enter" && choices[active]) {
      pick(choices[active]);
    } else if (event.key === "Escape" && (input.value || hasKeys)) {
      clear();
      onEmpty();
    } else {
      return;
    }
    event.preventDefault();
  }

  /** List the classes for a `row`. A new fit moves neither them nor their keys. */
  function show(row, chances = null) {
    const now = JSON.stringify([row, app.state.classes.map(({ name }) => name)]);
    const isMany = app.state.classes.length > FEW_CLASSES;
    if (row !== shownRow && !saving && !takingBack) [input.value, digit] = ["", null];
    if (now !== subject || (isMany && Boolean(chances) !== Boolean(likeliest))) {
      const keys = classKeys();
      classes = app.state.classes.map(({ name }, code) => ({ name, code, key: keys[code], chance: chances?.[code] }));
      if (isMany) {
        classes.sort((a, b) => (chances ? b.chance - a.chance : a.name.localeCompare(b.name, "en", { numeric: true })));
      }
      likeliest = isMany && chances ? classes[0] : null;
      [shownRow, subject, active, list.scrollTop] = [row, now, input.value.trim() ? 0 : -1, 0];
      meaningChanged();
    }
    if (!isMany) for (const choice of classes) choice.chance = chances?.[choice.code];
    draw();
  }

  /** Handle a key that was pressed outside any field. */
  function press(event) {
    const { key, timeStamp: time } = event;
    const isSpace = key === " " && !event.target.matches("button, select, input");
    if (isTyping(event) || !(isSpace || startsText(event))) return;
    if (event.repeat) return event.preventDefault();
    const choice = isSpace ? likeliest : classes.find((one) => one.key === key);
    const followsKey = digit?.label && time - digit.time < TYPING_MS && key !== "/";
    if (followsKey && (!choice || hasNumberedClasses())) {
      takeBack();
    } else if (choice) {
      event.preventDefault();
      if (event.altKey || app.saving) return;
      const label = pick(choice);
      digit = isSpace ? null : { key, time, label, name: choice.name };
    } else if (!isSpace) {
      if (key === "/") event.preventDefault();
      digit = isDigit(key) ? { key, time } : null;
      input.focus(); // The letter then lands in the field.
    }
  }

  return {
    element: h("div.picker", input, list),
    show,
    press,
    redraw: draw,
    focus: () => input.focus(),
    hasText: () => input.value !== "",
  };
}
