// Choose a class: by its key, by a click, or by typing part of its name or a new one.

import { color, tag } from "./classes.js";
import { h, isTyping, patch, percent } from "./dom.js";
import { app } from "./server.js";

const KEYS = [..."1234567890"];
let nPickers = 0;

const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Return a picker that calls `choose` with a change's `name` and `existing`. */
export function classPicker(choose) {
  const id = `classes-${(nPickers += 1)}`;
  const input = h("input", {
    type: "text",
    role: "combobox",
    "aria-label": "Find or add a class",
    "aria-controls": id,
    "aria-expanded": "true",
    placeholder: "Type to find or add a class",
    maxlength: 200,
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => {
      active = 0;
      draw();
    },
    onfocus: () => draw(),
    onblur: () => draw(),
    onkeydown: navigate,
  });
  const list = h("ul", {
    id,
    role: "listbox",
    "aria-label": "Classes",
    tabindex: -1,
    // The field keeps the focus, so that the list is not redrawn under the click.
    onmousedown: (event) => event.target !== list && event.preventDefault(),
    onclick: ({ target }) => target !== list && pick(choices[[...list.children].indexOf(target.closest("li"))]),
  });
  let subject = null;
  let classes = [];
  let choices = [];
  let active = 0;

  function matches() {
    const typed = plain(input.value);
    if (!input.value.trim()) return classes;
    const rank = ({ name }) => (plain(name) === typed ? 0 : plain(name).startsWith(typed) ? 1 : 2);
    const found = classes
      .filter(({ name }) => typed.split(" ").every((word) => plain(name).includes(word)))
      .sort((a, b) => rank(a) - rank(b));
    const name = input.value.trim();
    return found.some((other) => other.name === name) ? found : [...found, { name, isNew: true }];
  }

  function option(choice, place) {
    const { name, code, key, chance, isNew } = choice;
    const description = app.state.classes[code]?.description;
    const isActive = place === active && document.activeElement === input;
    return h(
      "li",
      { id: `${id}-${place}`, role: "option", "aria-selected": String(isActive) },
      h("kbd", input.value ? isActive && "↵" : key),
      isNew ? h("span.tag", h("bdi", `Add the class “${name}”`)) : tag(code),
      chance !== undefined && [
        h("span.chance", percent(chance)),
        h("span.meter", { style: { width: percent(chance), background: color(code) } }),
      ],
      description ? h("span.description", { title: description, dir: "auto" }, description) : null,
    );
  }

  function draw() {
    choices = matches();
    patch(list, choices.map(option));
    input.setAttribute("aria-activedescendant", choices.length ? `${id}-${active}` : "");
  }

  function pick({ name, isNew }) {
    if (app.saving) return;
    input.value = "";
    input.blur();
    choose({ name, existing: !isNew });
  }

  function navigate(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && choices.length) {
      active = (active + step + choices.length) % choices.length;
      draw();
      list.children[active].scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && choices[active] && !event.repeat) {
      pick(choices[active]);
    } else if (event.key === "Escape" && input.value) {
      input.value = "";
      input.blur();
    } else {
      if (event.key === "Escape") input.blur();
      return;
    }
    event.preventDefault();
  }

  /**
   * List the classes for a `row`. Up to ten keep their keys for good. Of more, the
   * likeliest get them, but a new fit does not move them under a finger.
   */
  function show(row, chances = null) {
    const names = app.state.classes.map(({ name }) => name);
    const now = JSON.stringify([row, names]);
    if (now !== subject) {
      classes = names.map((name, code) => ({ name, code }));
      if (names.length > KEYS.length) {
        classes.sort((a, b) => (chances ? chances[b.code] - chances[a.code] : a.name.localeCompare(b.name)));
      }
      const areKeys = names.every((name) => KEYS.includes(name));
      classes.forEach((choice, place) => (choice.key = areKeys ? choice.name : KEYS[place]));
      [subject, active, list.scrollTop] = [now, 0, 0];
    }
    for (const choice of classes) choice.chance = chances?.[choice.code];
    draw();
  }

  /** Handle a key that was pressed outside any field. */
  function press(event) {
    if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const choice = !input.value && classes.find(({ key }) => key === event.key);
    if (choice || event.key === "/") event.preventDefault();
    if (choice) {
      if (!event.repeat) pick(choice);
    } else if (/^[\p{L}\p{N}/]$/u.test(event.key)) {
      input.focus(); // The letter then lands in the field.
    }
  }

  return { element: h("div.picker", input, list), show, press };
}
