"""The example that learns from pairs."""

import re
import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "alike_pairs.py"


def test_pairs_teach_a_better_distance_than_the_euclidean_one(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    shares = re.findall(r"([\d.]+)%", capsys.readouterr().out)
    verdicts, euclidean, learned = map(float, shares)
    assert verdicts > 75
    assert learned > euclidean + 2
