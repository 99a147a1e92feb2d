// Build elements and phrases. A string always becomes text, never markup.

const isChild = (child) => child !== null && child !== undefined && child !== false;
// The elements with listeners, which cannot be handed to another element.
const listening = new WeakSet();

/**
 * Return an element such as h("p.soft", {title: "Tip"}, "Text").
 * @template {string} Selector
 * @param {Selector} selector
 * @returns {import("../api.js").ElementOf<Selector>}
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const settings = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(settings)) {
    if (name === "style") {
      Object.assign(element.style, value);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
      listening.add(element);
    } else if (isChild(value)) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...children.flat(Infinity).filter(isChild));
  return /** @type {any} */ (element);
}

/** Replace an element's children; null and false leave no trace. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isChild));
  return element;
}

/** Make `old` like `fresh`: by its texts where that is enough, and else by replacing it. */
function mend(old, fresh) {
  if (old instanceof Text && fresh instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (
    !listening.has(old) &&
    !listening.has(fresh) &&
    old.childNodes.length === fresh.childNodes.length &&
    old.cloneNode().isEqualNode(fresh.cloneNode())
  ) {
    for (const [place, child] of [...fresh.childNodes].entries()) mend(old.childNodes[place], child);
  } else {
    old.replaceWith(fresh);
  }
}

/** As `fill`, but it keeps the elements that it can, which a browser draws much sooner. */
export function patch(element, ...children) {
  const fresh = [...h("div", children).childNodes];
  if (fresh.length !== element.childNodes.length) fill(element, fresh);
  else for (const [place, child] of fresh.entries()) mend(element.childNodes[place], child);
}

/** As `fill`, but a control that had the focus hands it to the one in its place. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, a, input, select")];
  const place = controls().indexOf(document.activeElement);
  fill(element, children);
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
}

export const button = (label, onclick, selector = "") =>
  /** @type {HTMLButtonElement} */ (h(`button${selector}`, { type: "button", onclick }, label));

/** Return a drop-down list of [value, text] pairs. */
export const menu = (label, pairs, onchange = () => {}) =>
  h("select", { "aria-label": label, onchange }, options(pairs));

export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));

export const number = (value) => Math.round(value).toLocaleString("en");

export const plural = (n, noun) => noun + (n === 1 ? "" : noun.endsWith("s") ? "es" : "s");

export const count = (n, noun) => `${number(n)} ${plural(n, noun)}`;

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** A large number over its meaning, as in the report. */
export const figure = (value, meaning) => h("div", h("b", value), meaning);

export const busy = (text) => h("p.busy", { role: "status" }, text);

export const empty = (title, ...rest) => h("div.empty", h("h2", title), rest);

/** Show a dialog, which Escape closes, and return it. */
export function dialog(title, ...children) {
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    h("h2", title),
    children,
    button("Close", () => element.close(), ".close"),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** Ask before something that changes much, and return whether the user has agreed. */
export function ask(question, meaning, agreement) {
  const buttons = [button("Cancel", () => element.close()), button(agreement, () => element.close("yes"), ".primary")];
  const element = dialog(question, h("p", meaning), h("div.buttons", buttons));
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.returnValue === "yes")));
}

/** Whether a key press belongs to a field, and so is no shortcut. */
export const isTyping = (event) => event.target.matches("textarea, input:not([type=checkbox], [type=radio])");

/** Whether a key belongs to an input method. Safari tells the Enter that ends one only by its code. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Wrap async `work` so that calls made while it runs become one more run after it. */
export function inTurn(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** Wrap `draw` so that it runs once before the next frame, however often it is called. */
export function eachFrame(draw) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      draw();
    });
  };
}
