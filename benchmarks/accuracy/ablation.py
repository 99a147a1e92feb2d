"""What each member of the committee is worth: the error without it."""

import numpy as np

from benchmarks import scenarios
from benchmarks.accuracy.problems import load
from nearkin import FewLabelClassifier
from nearkin._fewlabel.members import MEMBERS

WHOLE = "none"


def ablation_trial(name, scenario, seed):
    """Return the error with no member dropped, and with each dropped in turn."""
    split, truth = scenarios.draw(*load(name), scenario, seed)
    errors = {}
    for dropped in (WHOLE, *(spec.name for spec in MEMBERS)):
        specs = [spec for spec in MEMBERS if spec.name != dropped]
        variant = type("Variant", (FewLabelClassifier,), {"_member_specs": specs})
        model = variant().fit(split.X, split.y)
        errors[dropped] = 100 * np.mean((model.transduction_ != truth)[split.y < 0])
    return errors
