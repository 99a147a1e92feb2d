"""Milliseconds between frames with 100,000 rows of 50, and the server's memory."""

from pathlib import Path

import numpy as np

from benchmarks.accuracy import summary
from benchmarks.measure import seconds
from benchmarks.serve.client import chromium, served
from benchmarks.serve.tables import TARGET, as_frame, class_names, label_rows
from benchmarks.speed import synthetic

N_ROWS, N_LABELS, N_SELECTED = 100_000, 100, 5000
#: "Smoothly" is taken as 19 frames of 20 within this time, which is two at 60 Hz.
SLOWEST_FRAME = 34

#: Takes one step in each of 240 frames, and returns the times between them.
FRAMES = """async (step) => {
  const canvas = document.querySelector("canvas");
  const grid = document.querySelector(":is(.grid, .pictures):not([hidden])");
  const box = canvas.getBoundingClientRect();
  const at = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
  const steps = {
    zoom: (i) => canvas.dispatchEvent(
      new WheelEvent("wheel", { deltaY: i % 120 < 60 ? -20 : 20, ...at })),
    pan: (i) => canvas.dispatchEvent(
      new KeyboardEvent("keydown", { key: i % 4 < 2 ? "ArrowLeft" : "ArrowRight" })),
    scroll: () => (grid.scrollTop += 40),
    jump: () => (grid.scrollTop += 10000),
  };
  const times = [];
  for (let i = 0; i <= 240; i++) {
    times.push(await new Promise(requestAnimationFrame));
    steps[step](i);
  }
  return times.slice(1).map((time, i) => time - times[i]);
}"""
STEPS = {
    "zoom": "zooming the map in and out",
    "pan": "moving the whole map",
    "scroll": "scrolling the table",
    "jump": "dragging its scroll bar",
}


def peak_gigabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def report_frames(frames):
    """Print the times between frames, and return whether all movements are smooth."""
    lines = [
        [title, *(f"{t:.0f}" for t in np.percentile(ms, [50, 95, 100]))]
        for title, ms in frames.items()
    ]
    print(f"\n{summary.table(['', 'median', '95th percentile', 'most'], lines)}")
    return all(np.percentile(ms, 95) <= SLOWEST_FRAME for ms in frames.values())


def run(folder, args):
    X, codes = synthetic.table(N_ROWS, 50)
    as_frame(X.round(4)).write_csv(path := folder / "large.csv")
    numbers, truth = np.arange(N_ROWS) + 2, class_names(codes)

    def timed(title, work):
        print(f"{title}: {seconds(work):.1f} s, {peak_gigabytes(server):.2f} GB so far")

    def label(rows):
        label_rows(server, numbers[rows], truth[rows])
        server.settled()

    def explore():
        page.goto(f"{server.address}#explore")
        page.wait_for_selector(".map .busy", state="attached")
        page.wait_for_selector(".map .busy", state="detached", timeout=0)

    with served(path, "--target", TARGET) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        server.settled()
        timed(f"{N_LABELS} labels and the fits", lambda: label(slice(N_LABELS)))
        timed("the map", explore)
        frames = {title: page.evaluate(FRAMES, step) for step, title in STEPS.items()}
        timed("a search", lambda: server.get("rows?search=1.234"))
        timed("similar rows", lambda: server.get("rows/17"))
        timed("the review", lambda: server.get("review"))
        for name in ("labelled.csv", "model.nearkin", "report.html"):
            timed(name, lambda name=name: server.api(f"downloads/{name}"))
        timed(f"{N_SELECTED:,} labels and the fits", lambda: label(slice(N_SELECTED)))
        peak = peak_gigabytes(server)
    return report_frames(frames) and peak < 2
