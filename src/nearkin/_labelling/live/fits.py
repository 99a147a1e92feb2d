"""What the model says after one set of labels, and which rows it wants next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._geometry.metric import Metric
from nearkin._labelling.job import Labelling
from nearkin._labelling.live.work import NO_CLASS, StartingLabels, Work
from nearkin._labelling.neighbors import plain_metric, positions
from nearkin._targets.predictions import Predictions

#: Each fit suggests so many rows, which lasts until the next unless that is very slow.
_QUEUE_LENGTH = 50


class Lesson(NamedTuple):
    """What a fit learns from. Equal lessons give equal fits."""

    labels: Mapping[int, str | None]
    #: The classes that start from their names while they have no label.
    seeds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Fit:
    """A job that is never changed again, so that any thread may read it."""

    lesson: Lesson
    job: Labelling
    #: The learned distance or, until there are two classes, the plain one.
    metric: Metric
    #: The positions of the rows to label next, the most useful first.
    queue: Index
    warnings: list[str]
    #: None until there are two classes.
    predictions: Predictions | None = None
    #: The name of each class of `predictions`, whose own may be numbers.
    names: tuple[str, ...] = ()
    #: Each row's novelty, if the model measures it.
    novelty: Array | None = None


def fit_lesson(
    base: Labelling, lesson: Lesson, work: Work, start: StartingLabels
) -> Fit:
    """Fit a copy of `base` to a lesson of `work`."""
    numbers = base.table.row_numbers[list(lesson.labels)].tolist()
    labels = dict(zip(numbers, lesson.labels.values(), strict=True))
    job, codes = base.revised(labels, classes=lesson.seeds), work.label_codes(start)
    queue = np.empty(0, np.intp)
    if ((codes == NO_CLASS) & ~job.encoded.blank).any():
        queue = positions(
            job.suggest(_QUEUE_LENGTH).results["row"].to_list(), job.table
        )
    used, examples = np.unique(codes, return_index=True)
    names = {
        job.labels[int(row)]: work.classes[code]
        for code, row in zip(used, examples, strict=True)
        if code != NO_CLASS
    }
    if len({*names.values(), *lesson.seeds}) < 2:
        return Fit(lesson, job, plain_metric(job.encoded.X), queue, job.warnings)
    # Taken first, since the results add a warning for each group that review lists.
    warnings = job.warnings
    result = job.predictions()
    return Fit(
        lesson,
        job,
        job.model.metric_,
        queue,
        warnings,
        result,
        tuple(names.get(label, label) for label in result.classes.tolist()),
        getattr(job.model, "novelty_", None),
    )
