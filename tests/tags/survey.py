"""Survey answers whose words give their tags away."""

import numpy as np
import polars as pl

PHRASES = {
    "delivery": ["the parcel came late", "slow courier again", "parcel was lost"],
    "price": ["far too expensive", "costs too much money", "expensive for this"],
    "quality": ["it broke quickly", "flimsy plastic broke", "flimsy and weak"],
    "support": ["the agent was rude", "nobody answered calls", "rude hotline staff"],
}
TAGS = list(PHRASES)
_OPENINGS = ["well", "honestly", "sadly", "to be fair", "this time", "once more"]


def survey(n_rows=240, seed=0):
    """Return texts, and each one's list of tags. One in twelve has none."""
    rng, texts, truth = np.random.default_rng(seed), [], []
    for row in range(n_rows):
        tags = rng.choice(TAGS, rng.choice([1, 1, 2, 2, 3]), replace=False).tolist()
        tags = [] if row % 12 == 11 else tags
        said = " and ".join(rng.choice(PHRASES[tag]) for tag in tags)
        texts.append(f"{rng.choice(_OPENINGS)} {said or 'all was fine'} order {row}")
        truth.append(tags)
    return texts, truth


TEXTS, TRUTH = survey()


def joined(tags):
    return "; ".join(tags) or "none"


def frame(write=joined, n_labels=60):
    cells = [write(tags) if row < n_labels else None for row, tags in enumerate(TRUTH)]
    return pl.DataFrame({"answer": TEXTS, "topics": cells})


def tick_frame(yes, no, n_labels=60):
    columns = {
        tag: [
            None if row >= n_labels else yes if tag in tags else no
            for row, tags in enumerate(TRUTH)
        ]
        for tag in TAGS
    }
    return pl.DataFrame({"answer": TEXTS, **columns})


def share_right(cells, write=joined):
    """Return the share of a column's cells that are each row's sorted tags."""
    wanted = [write(sorted(tags)) for tags in TRUTH]
    return np.mean([a == b for a, b in zip(list(cells), wanted, strict=True)])
