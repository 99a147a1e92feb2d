"""Small tables of messages, and folders of pictures."""

import numpy as np
import polars as pl
from PIL import Image

TOPICS = {
    "delivery": ["delivery", "parcel", "courier", "late", "tracking", "package"],
    "billing": ["billing", "invoice", "refund", "charged", "payment", "price"],
}
FILLER = ["my", "today", "please", "the", "again", "hello", "why", "is"]
COLOURS = {"blue": (30, 40, 200), "red": (200, 40, 30)}


def messages(n_rows=240, n_labels=10, topics=TOPICS, filler=FILLER, glue=" "):
    """Return a frame of one column, the true classes, and the labels."""
    rng, names = np.random.default_rng(0), list(topics)
    truth = np.array([names[i % len(names)] for i in range(n_rows)], dtype=object)
    texts = [
        glue.join(rng.permutation([*rng.choice(topics[t], 3), *rng.choice(filler, 3)]))
        for t in truth
    ]
    y = np.where(np.arange(n_rows) < n_labels, truth, None)
    return pl.DataFrame({"message": texts}), truth, y


def with_labels(frame, y):
    return frame.with_columns(topic=pl.Series(y.tolist(), dtype=pl.String))


def picture_folder(folder, n_each=8, n_labels=3):
    """Write noisy squares named ``red-0.png`` and so on; the first go in subfolders."""
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for i in range(n_each):
            pixels = (rng.normal(0, 25, (20, 20, 3)) + colour).clip(0, 255)
            path = folder / (name if i < n_labels else "") / f"{name}-{i}.png"
            Image.fromarray(pixels.astype(np.uint8)).save(path)
    return folder
