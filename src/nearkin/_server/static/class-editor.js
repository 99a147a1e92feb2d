// The dialog in which classes are added, described, renamed, merged and removed.

import { classesByName, marker } from "./classes.js";
import { button, count, dialog, fill, h, menu } from "./dom.js";
import { app, change } from "./server.js";

export function editClasses() {
  const body = h("div.editor");
  const outcome = h("p", { role: "status" });

  let describing = null;

  async function apply(action, values, redraw = true) {
    await describing; // The click that left a description must not be dropped.
    const saved = await change(action, values);
    outcome.className = saved ? "soft" : "failure";
    fill(outcome, saved ? app.state.last_change : app.error);
    if (saved && redraw) draw();
  }

  const form = (onsubmit, ...children) =>
    h("form", { onsubmit: (event) => (event.preventDefault(), onsubmit()) }, children);
  const field = (label, value) =>
    h("input", { type: "text", "aria-label": label, value, maxlength: 200, required: true });

  function line({ name, n_labels: nLabels }, code) {
    const input = field(`Name of ${name}`, name);
    return form(
      () => apply("rename_class", { old: name, new: input.value }),
      marker(code),
      input,
      h("span.soft", count(nLabels, "label")),
      h("button", "Rename"),
      button("Remove", () => apply("remove_class", { name })),
    );
  }

  // Saved on leaving the field too, and not redrawn, so that no typing is lost.
  function describer({ name, description }) {
    const save = () => apply("describe_class", { name, description: text.value }, false);
    const text = h(
      "textarea",
      {
        "aria-label": `Description of ${name}`,
        placeholder: "What belongs in this class",
        rows: description ? 2 : 1,
        maxlength: 2000,
        dir: "auto",
        onchange: () => (describing = save()),
        onkeydown: (event) => event.key === "Enter" && !event.isComposing && (event.preventDefault(), text.blur()),
      },
      description,
    );
    return h("form.describing", text);
  }

  function merger(names) {
    const pairs = classesByName().map(([code, { name }]) => [code, name]);
    const [old, kept] = [menu("Class to merge", pairs), menu("Class to keep", pairs)];
    old.selectedIndex = 1;
    return form(
      () => apply("rename_class", { old: names[old.value], new: names[kept.value] }),
      old,
      "into",
      kept,
      h("button", "Merge"),
    );
  }

  function draw() {
    const { classes } = app.state;
    const input = field("New class");
    input.placeholder = "A new class";
    fill(
      body,
      form(() => apply("add_class", { name: input.value }), input, h("button", "Add")),
      h("div.list", classesByName().map(([code, one]) => [line(one, code), describer(one)])),
      classes.length > 1 && merger(classes.map(({ name }) => name)),
    );
    input.focus();
  }

  draw();
  const note = h("p.soft", "Removing a class takes its labels away. Every change can be undone.");
  dialog("Classes", note, body, outcome);
}
