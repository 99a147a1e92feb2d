// What an audit's answers show so far.

import { noun, nounTitle, tag } from "./classes.js";
import { button, count, figure, h, number, percent } from "./dom.js";
import { app, change } from "./server.js";

function interval({ value, low, high }, most) {
  const at = (n) => percent(n / most, 2);
  return h(
    "div.interval",
    h("i", { style: { left: at(low), width: at(high - low) } }),
    h("b", { style: { left: at(value) } }),
  );
}

/** Return a table of the classes' sizes, each with its interval. */
export function classSizes(found) {
  const most = Math.max(...found.map(({ high }) => high), 1);
  const line = (one) =>
    h(
      "tr",
      h("td", tag(one.code)),
      h("td.number", number(one.value), h("span.soft", ` (${number(one.low)} to ${number(one.high)})`)),
      h("td.wide", interval(one, most)),
    );
  const largestFirst = [...found].sort((a, b) => b.value - a.value);
  return h(
    "div.counts",
    { tabindex: 0, role: "region", "aria-label": `Rows of each ${noun()}` },
    h(
      "table",
      h(
        "thead",
        h("tr", h("th", nounTitle()), h("th.number", "Rows in the table"), h("th", `from 0 to ${number(most)}`)),
      ),
      h("tbody", largestFirst.map(line)),
    ),
  );
}

/** Return the figures at the top; `found` is null before the first answer. */
export function auditFigures(found) {
  const { size, n_answered: nAnswered, accept } = app.state.audit;
  const { value, low, high } = found?.accuracy ?? {};
  return [
    figure(`${number(nAnswered)} of ${number(size)}`, [
      "random rows answered",
      h("progress", { max: size, value: nAnswered }),
    ]),
    found
      ? figure(percent(value), `predicted rightly (${percent(low)} to ${percent(high)})`)
      : figure("–", "predicted rightly"),
    figure(found ? number(found.n_accepted) : "–", `rows certified as ${+(100 * accept).toFixed(2)}% right`),
  ];
}

export function auditDetails(found) {
  const sofar =
    "The ranges hold however the rest of the sample turns out, so they are wide at " +
    "first, and stopping early cannot flatter them.";
  return [
    found.verdict ? h("h2", "Results") : h("h3", "Results so far"),
    found.verdict && h("p", found.verdict),
    found.n_more &&
      h(
        "p",
        button(
          `Draw ${count(found.n_more, "more row")}`,
          () => change("enlarge_audit", { count: found.n_more }),
          ".primary",
        ),
      ),
    h("p.soft", found.verdict ? "The ranges are 95% intervals. They hold however the labels were chosen." : sofar),
    found.warnings.length > 0 &&
      h(
        "ul.warnings",
        found.warnings.map((text) => h("li", text)),
      ),
    classSizes(found.counts),
  ];
}
