"""Milliseconds from a key to the next row on the screen, with 10,000 rows of 50."""

import time

import numpy as np

from benchmarks.accuracy import summary
from benchmarks.serve.client import chromium, served
from benchmarks.serve.tables import TARGET, as_frame, class_names
from benchmarks.speed import synthetic

#: Keys that are pressed while the model rests, and in quick succession while it fits.
N_AT_REST, N_QUICK, PAUSE_SECONDS = 20, 200, 0.2

#: A message posted in an animation frame arrives once that frame has been drawn.
STOPWATCH = """() => {
  window.delay = new Promise((resolve) => {
    const heading = document.querySelector(".card .heading");
    const before = heading.firstChild.textContent;
    let start;
    addEventListener("keydown", (e) => (start = e.timeStamp), { once: true });
    const observer = new MutationObserver(() => {
      if (heading.firstChild.textContent === before) return;
      observer.disconnect();
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(performance.now() - start);
      requestAnimationFrame(() => port2.postMessage(null));
    });
    observer.observe(heading, { childList: true });
  });
}"""


def run(folder, args):
    X, codes = synthetic.table(10_000, 50)
    as_frame(X.round(4)).write_csv(path := folder / "keys.csv")
    classes = ",".join(class_names(range(synthetic.N_CLASSES)))
    delays = {False: [], True: []}
    with served(path, "-t", TARGET, "--classes", classes) as server, chromium() as web:
        page = web.new_page(viewport={"width": 1280, "height": 800})
        page.goto(server.address)
        for done in range(N_AT_REST + N_QUICK):
            if done < N_AT_REST:
                server.settled()
            time.sleep(PAUSE_SECONDS)
            row = int(page.inner_text(".card h2").split()[1])
            page.evaluate(STOPWATCH)
            is_fitting = server.get("state")["busy"]
            page.keyboard.press("1234567890"[codes[row - 2]])
            delays[is_fitting].append(page.evaluate("window.delay"))
    lines = [
        [title, str(len(ms)), *(f"{t:.0f}" for t in np.percentile(ms, [50, 95, 100]))]
        for title, ms in (("at rest", delays[False]), ("fitting", delays[True]))
    ]
    print(summary.table(["model", "keys", "median", "95th percentile", "most"], lines))
    return all(np.percentile(ms, 95) <= 100 for ms in delays.values())
