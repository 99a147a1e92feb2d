// The dialog in which classes are added, described, renamed, merged and removed.

import { classesByName, marker, noun, nounTitle } from "./classes.js";
import { ask, button, count, dialog, fill, h, isComposing, menu, plural } from "./dom.js";
import { app, change, getJson, showError } from "./server.js";

const labelsOf = (name) => count(app.state.classes.find((one) => one.name === name)?.n_labels ?? 0, "label");

/** Merge one class into another if the user agrees, and return whether they did. */
export async function mergeClasses(old, kept) {
  const outcome = `“${old}” goes, and the name “${kept}” stays. That changes ${labelsOf(old)}.`;
  if (!(await ask(`Merge “${old}” into “${kept}”?`, outcome, `Merge, and keep “${kept}”`))) return false;
  await change("rename_class", { old, new: kept });
  return true;
}

const form = (onsubmit, ...children) =>
  h(
    "form",
    {
      onsubmit(event) {
        event.preventDefault();
        onsubmit();
      },
    },
    children,
  );

const field = (label, value) =>
  h("input", { type: "text", "aria-label": label, value, maxlength: 200, required: true });

export function editClasses() {
  const [list, merging] = [h("div.list"), h("div")];
  const outcome = h("p", { role: "status" });
  // For each class, a function that saves what has been typed into its fields.
  let savers = [];
  // One change follows another, so that the click which leaves a field is not dropped.
  let queue = Promise.resolve();
  const inOrder = (work) => (queue = queue.then(work).catch(showError));

  function report() {
    outcome.className = app.error ? "failure" : "soft";
    fill(outcome, app.error ?? (app.didNothing ? "Nothing changed." : app.state.last_change));
  }

  async function apply(action, values) {
    const isSaved = await change(action, values);
    report();
    return isSaved;
  }

  async function merge(old, kept) {
    if (old === kept || !(await mergeClasses(old, kept))) return;
    report();
    draw();
  }

  // Its fields are saved when they are left, and not redrawn, so that no typing is lost.
  function entry([code, { name, description, n_labels: nLabels }]) {
    let [refused, isGone] = [null, false];
    const input = field(`Name of ${name}`, name);
    const text = h(
      "textarea",
      {
        "aria-label": `Description of ${name}`,
        placeholder: `What belongs ${app.table.has_tags ? "under this tag" : "in this class"}`,
        rows: description ? 2 : 1,
        maxlength: 2000,
        dir: "auto",
        onkeydown(event) {
          if (event.key !== "Enter" || isComposing(event)) return;
          event.preventDefault();
          text.blur();
        },
      },
      description,
    );

    async function rename(typed) {
      refused = typed;
      const found = await getJson(`classes/renamed?${new URLSearchParams({ old: name, new: typed })}`);
      if (found.is_merge) {
        input.value = name;
        refused = null;
        await merge(name, found.name);
      } else if (await apply("rename_class", { old: name, new: typed })) {
        [name, refused] = [found.name, null];
        if (input.value === typed) input.value = name;
        [input.ariaLabel, text.ariaLabel] = [`Name of ${name}`, `Description of ${name}`];
        drawMerger();
      }
    }

    async function save() {
      if (isGone) return;
      if (text.value !== description) {
        description = text.value;
        await apply("describe_class", { name, description });
      }
      if (input.value.trim() && ![name, refused].includes(input.value)) await rename(input.value);
    }

    async function remove() {
      if (nLabels && !(await ask(`Remove “${name}”?`, `That takes away ${labelsOf(name)}.`, "Remove it"))) return;
      isGone = await apply("remove_class", { name });
      if (isGone) draw();
    }

    savers.push(save);
    for (const control of [input, text]) control.addEventListener("change", () => inOrder(save));
    const size = h("span.soft", count(nLabels, "label"));
    return [
      form(
        () => inOrder(save),
        marker(code),
        input,
        size,
        button("Remove", () => inOrder(remove)),
      ),
      h("form.describing", text),
    ];
  }

  function drawMerger() {
    const pairs = classesByName().map(([, { name }]) => [name, name]);
    const [old, kept] = [menu(`${nounTitle()} to merge`, pairs), menu(`${nounTitle()} to keep`, pairs)];
    old.selectedIndex = 1;
    const submit = () => inOrder(() => merge(old.value, kept.value));
    fill(merging, pairs.length > 1 && form(submit, old, "into", kept, h("button", "Merge")));
  }

  const added = field(`New ${noun()}`);
  added.placeholder = `A new ${noun()}`;

  async function add() {
    if (!(await apply("add_class", { name: added.value }))) return;
    added.value = "";
    draw();
  }

  function draw() {
    savers = [];
    fill(list, classesByName().map(entry));
    drawMerger();
    added.focus();
  }

  const note = h("p.soft", `Type over a name to rename its ${noun()}. Every change can be undone.`);
  const body = h(
    "div.editor",
    form(() => inOrder(add), added, h("button", "Add")),
    list,
    merging,
  );
  dialog(plural(2, nounTitle()), note, body, outcome).addEventListener("close", () => savers.forEach(inOrder));
  draw();
}
