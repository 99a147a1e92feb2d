from pathlib import Path

import pytest

from nearkin import load
from tests.tables.samples import read_csv

LABEL = "label birds.csv -t species -o out.csv --ignore site,seen"


def wrens():
    return sum(row[-3] == "wren" for row in read_csv(Path("out.csv")))


def test_a_weight_shifts_the_labels(nearkin):
    nearkin.run(LABEL)
    assert wrens() == 15
    nearkin.run(f"{LABEL} --class-weight wren=0")
    assert wrens() == 5  # the given ones


@pytest.mark.parametrize("method", ["FewLabelClassifier", "ONKL"])
@pytest.mark.parametrize(
    ("text", "value"), [("balanced", "balanced"), ("wren=2.5", {"wren": 2.5})]
)
def test_the_weights_are_saved_with_the_model(nearkin, method, text, value):
    nearkin.run(f"fit birds.csv -t species -o m -m {method} --class-weight {text}")
    assert load("m")[-1].class_weight == value


def test_evaluate_uses_the_weights(nearkin):
    line = "evaluate birds.csv -t species --ignore site,seen"
    assert nearkin.json(f"{line} --class-weight wren=0") != nearkin.json(line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--class-weight wren", "either balanced, or CLASS=NUMBER"),
        ("--class-weight wren=much", "either balanced, or CLASS=NUMBER"),
        ("--class-weight balanced --class-weight wren=2", "either balanced"),
        ("--class-weight dodo=2", "'dodo', which is not a class"),
        ("--class-weight wren=-1", "'wren'"),
        ("--class-weight balanced -m PULLMS", "PULLMS has no class weights"),
    ],
)
def test_a_mistaken_weight_is_named(nearkin, options, message):
    assert message in nearkin.error(f"{LABEL} {options}")
