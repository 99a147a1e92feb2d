// Highlight words in a text, by the rules with which words.py searches for them.

import { h } from "./dom.js";

const IN_WORD = String.raw`(?![\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}])[\p{L}\p{N}\p{M}]`;
const [STARTS_IN_WORD, ENDS_IN_WORD] = [new RegExp(`^${IN_WORD}`, "u"), new RegExp(`${IN_WORD}$`, "u")];

/** Return the words and the quoted phrases of a search. */
export const searchTerms = (text) =>
  [...text.matchAll(/["“”]([^"“”]*)["“”]?|([^\s"“”]+)/g)]
    .map(([, phrase, word]) => (phrase ?? word).trim())
    .filter(Boolean);

function wholeWords(term) {
  const isOpen = /[\p{L}\p{N}]\*$/u.test(term);
  const words = (isOpen ? term.slice(0, -1) : term).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return (
    (STARTS_IN_WORD.test(term) ? `(?<!${IN_WORD})` : "") + words + (ENDS_IN_WORD.test(term) ? `(?!${IN_WORD})` : "")
  );
}

/** Return a function that gives a text's parts, with these terms marked. */
export function highlighter(terms) {
  if (!terms.length) return (text) => text;
  const pattern = new RegExp(`(${terms.map(wholeWords).join("|")})`, "giu");
  return (text) => text.split(pattern).map((part, place) => (place % 2 ? h("mark", part) : part));
}
