// Which key gives which class, and which classes a typed text may mean.

import { app } from "./server.js";

const DIGITS = [..."1234567890"];

export const isDigit = (key) => DIGITS.includes(key);

const startsWithDigit = (name) => isDigit(name[0]);

/** Whether a number that is typed is likely to be the name of a class. */
export const hasNumberedClasses = () => app.state.classes.some(({ name }) => /^\d+$/.test(name));

/**
 * Return each class's key, if it has one. It follows from the class's slot, which other
 * classes do not move. A digit that starts a name is left free for typing that name.
 */
export function classKeys() {
  const names = app.state.classes.map(({ name }) => name);
  const numbered = names.filter(startsWithDigit);
  return app.state.classes.map(({ name, slot }) => {
    if (startsWithDigit(name)) return numbered.every(isDigit) ? name : null;
    return numbered.some((other) => other[0] === DIGITS[slot]) ? null : (DIGITS[slot] ?? null);
  });
}

const spaced = (text) =>
  text
    .normalize()
    .replace(/(?<=\S)[\s_]+(?=\S)/g, " ")
    .trim();
const loose = (text) => spaced(text).toLowerCase();

/** Return the choices for a typed text: that text itself, and then the names that have it. */
export function choicesFor(text, classes) {
  const name = text.trim();
  const plain = app.table.match_case ? spaced : loose;
  const same = classes.find((one) => one.name === name) ?? classes.find((one) => plain(one.name) === plain(name));
  const words = loose(name).split(" ");
  const rank = (one) => Number(!loose(one.name).startsWith(loose(name)));
  const others = classes
    .filter((one) => one !== same && words.every((word) => loose(one.name).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
  return [same ?? { name, isNew: true }, ...others];
}
