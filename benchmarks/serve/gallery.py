"""Milliseconds between frames in a gallery of 20,000 pictures."""

import numpy as np
from PIL import Image

from benchmarks.serve.client import chromium, served
from benchmarks.serve.large import FRAMES, report_frames

N_PICTURES, N_CLASSES, N_LABELS, SIDE = 20_000, 4, 40, 96
STEPS = {"scroll": "scrolling the gallery", "jump": "dragging its scroll bar"}


def write_pictures(folder):
    """Write noise in a tint for each class, the first few into their class's folder."""
    rng = np.random.default_rng(0)
    tints = rng.integers(128, size=(N_CLASSES, 3))
    for number in range(N_PICTURES):
        code = number % N_CLASSES
        pixels = tints[code] + rng.integers(128, size=(SIDE, SIDE, 3))
        place = folder / f"class {code}" if number < N_LABELS else folder
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(place / f"{number}.jpg")


def run(folder, args):
    write_pictures(photos := folder / "photos")
    with served(photos, "--image-model", "pixels") as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        server.settled()
        page.goto(f"{server.address}#explore")
        page.wait_for_selector(".pictures img")
        frames = {title: page.evaluate(FRAMES, step) for step, title in STEPS.items()}
    return report_frames(frames)
