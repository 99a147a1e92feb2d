// A click acts once, and only on what was on the screen when it began.

let nChanges = 0;
let nChangesAtPress = 0;
let lastTarget = null;

/** Say that controls which stay in place now mean another row or class. */
export function meaningChanged() {
  nChanges += 1;
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** Watch every click and key before any control gets it. */
export function guardClicks() {
  addEventListener("pointerdown", () => (nChangesAtPress = nChanges), true);
  addEventListener(
    "click",
    (event) => {
      if (event.detail === 0) return; // It came from the keyboard.
      const target = /** @type {Element} */ (event.target);
      const mayRepeat = target === lastTarget && target.matches(".repeatable, input");
      lastTarget = target;
      const isStale = nChanges !== nChangesAtPress && !target.closest("nav");
      if (isStale || (event.detail > 1 && !mayRepeat)) drop(event);
    },
    true,
  );
  // A held key would press each button that gets the focus in turn.
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && drop(event), true);
}
