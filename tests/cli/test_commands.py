import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from nearkin import PULLMS, load, save
from nearkin._cli import main, options
from nearkin._estimators.registry import ESTIMATORS
from nearkin._io.read import FORMATS
from nearkin.tables import read_table
from tests.persistence.fixtures import FOLDER
from tests.tables.samples import HEADER, SPECIES, birds, changed, read_csv, write_csv

BIRDS, OUT, NEW = Path("birds.csv"), Path("out.csv"), Path("new.csv")
LABEL = "label birds.csv -t species -o out.csv"
#: These two columns of the birds are noise.
CLEAN = "--ignore site,seen"


def column(path, name):
    header, *rows = read_csv(path)
    return [row[header.index(name)] for row in rows]


def test_label_returns_the_table_as_it_was_with_three_more_columns(nearkin):
    result = nearkin.run(f"{LABEL} {CLEAN}")
    written = read_csv(OUT)
    assert [row[:-3] for row in written] == read_csv(BIRDS)
    assert written[0][-3:] == ["predicted_species", "confidence", "label_source"]
    assert column(OUT, "predicted_species") == SPECIES * 15
    confidence = np.array(column(OUT, "confidence"), float)
    assert (confidence[:15] == 1).all()
    assert ((confidence > 1 / 3) & (confidence <= 1)).all()
    assert "Left out as identifiers: 'ring id'" in result.stdout
    assert "Predicted 30 rows" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_method_fits_and_predicts(nearkin, method):
    fit = nearkin.json(f"fit birds.csv -t species -o m -m {method.lower()} {CLEAN}")
    assert fit["method"] == method == type(load("m")[-1]).__name__
    write_csv(NEW, [row[3:1:-1] for row in [HEADER, *birds(seed=1)]])
    nearkin.run("predict m new.csv -o out.csv")
    assert np.mean(np.array(column(OUT, "predicted_species")) == SPECIES * 15) > 0.9


def test_json_is_all_that_is_printed(nearkin):
    summary = nearkin.json(f"{LABEL} {CLEAN}")
    assert list(summary) == [
        *("method", "target", "n_rows", "n_given", "n_predicted", "n_uncertain"),
        *(
            "unfamiliar_rows",
            "classes",
            "columns",
            "unreached_groups",
            "audit",
            "verdict",
            "output",
            "report",
            "notes",
            "warnings",
        ),
    ]
    assert (summary["n_given"], summary["n_predicted"]) == (15, 30)
    assert [(c["label"], c["n_predicted"]) for c in summary["classes"]] == [
        (name, 10) for name in sorted(SPECIES)
    ]


def test_seed_and_parameters_reach_the_model_and_runs_repeat(nearkin):
    for name in "ab":
        nearkin.run(
            f"fit birds.csv -t species -o {name} --seed 7 --set standardize=false"
        )
    model = load("a")[-1]
    assert (model.random_state, model.standardize) == (7, False)
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_rows_without_measurements_are_flagged(nearkin):
    write_csv(BIRDS, [HEADER, *birds(), ["099", "north", "?", "", "2024-03-03", ""]])
    assert 47 in nearkin.json(f"{LABEL} --details")["unfamiliar_rows"]
    last = pl.read_csv(OUT).row(-1, named=True)
    assert (last["unfamiliar"], last["confidence"]) == (True, 0.3333)
    assert last["probability_wren"] == 0.3333


def test_an_earlier_result_is_kept_but_not_learned_from(nearkin):
    nearkin.run(LABEL)
    nearkin.run("label out.csv -t species -o new.csv")
    assert [row[:-3] for row in read_csv(NEW)] == read_csv(OUT)
    assert column(NEW, "confidence_2") == column(OUT, "confidence")


def test_workbooks_and_parquet_go_round(nearkin):
    write_csv(
        BIRDS,
        [HEADER, *changed(birds(), "species", lambda s: s.replace("wren", "=1+1"))],
    )
    nearkin.run(f"label birds.csv -t species -o out.xlsx {CLEAN}")
    first = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(c.value, c.data_type) for c in (first[0], first[5], first[6])] == [
        *(("001", "s"), ("=1+1", "s"), ("=1+1", "s"))
    ]
    nearkin.run(f"label out.xlsx -t species -o out.parquet {CLEAN}")
    frame = pl.read_parquet("out.parquet")
    assert frame["ring id"][6] == "007"
    assert frame["predicted_species_2"].equals(
        frame["predicted_species"], check_names=False
    )


def test_minus_one_and_plus_one_are_classes_and_libsvm_may_omit_columns(nearkin):
    lines = [f"+1 1:{5 + i / 9} 2:{i}" for i in range(6)] + [
        f"-1 1:{i / 9}" for i in range(6)
    ]
    Path("train").write_text("\n".join(lines))
    Path("test").write_text("0 1:0.2\n0 1:0.3\n")
    nearkin.run("fit train -t label -o m")
    nearkin.run("predict m test -o out.csv")
    assert column(OUT, "predicted_label") == ["-1", "-1"]


def test_columns_without_names_never_shift(nearkin):
    rows = [[species, bill, mass, ring] for ring, _, bill, mass, _, species in birds()]
    write_csv(BIRDS, rows)
    nearkin.run("fit birds.csv -t 1 -o m")
    for first in (0, 1):
        write_csv(NEW, [row[first:] for row in rows])
        nearkin.run("predict m new.csv -o out.csv")
        assert column(OUT, "predicted_column_1") == SPECIES * 15
    write_csv(NEW, [["7", *row] for row in rows])
    assert "cannot be matched" in nearkin.error("predict m new.csv -o out.csv")


@pytest.mark.parametrize(
    ("fitted", "new", "clear"),
    [
        ("{y},{a},{b}", "{y},{a},{b},", True),
        ("{y},{a},{b},", "{a},{b},", True),
        ("{a},{b},{y}", "{a},{b},", True),
        ("{a},{b},{y},", "{a},{b},{y}", True),
        ("{y},{a},{b}", "{a},{b},", False),
        ("{y},{a},{b},", "{y},{a},{b}", False),
    ],
)
def test_a_final_separator_shifts_no_nameless_column(nearkin, fitted, new, clear):
    truth = ["1", "2"] * 10
    for name, line in (("old.csv", fitted), ("new.csv", new)):
        lines = (
            line.format(y=y, a=9 * int(y) + i / 50, b=i * i % 7 + 0.5)
            for i, y in enumerate(truth)
        )
        Path(name).write_text("\n".join(lines))
    nearkin.run(f"fit old.csv -t {fitted.split(',').index('{y}') + 1} -o m -m LMNN")
    if clear:
        nearkin.run("predict m new.csv -o out.csv")
        assert [row[-3] for row in read_csv(OUT)[1:]] == truth
    else:
        assert "not clear whether" in nearkin.error("predict m new.csv -o out.csv")


def test_predict_warns_of_other_units_and_unseen_categories(nearkin):
    nearkin.run("fit birds.csv -t species -o m --decimal .")
    rows = changed(
        birds(), "mass", lambda mass: f"{int(mass) / 1000:.3f}".replace(".", ",")
    )
    rows = changed(rows, "bill", lambda bill: bill.replace(".", ","))
    write_csv(NEW, [HEADER, *changed(rows, "site", lambda _: "east")], delimiter=";")
    unseen, units = nearkin.run("predict m new.csv -o out.csv").stderr.splitlines()
    assert "'site' has values that the model has not seen" in unseen
    assert "'mass' may be in other units" in units


def test_predict_takes_a_model_that_was_fitted_on_a_frame_in_python(nearkin):
    frame = pd.read_csv(BIRDS)
    model = PULLMS().fit(frame[["mass", "bill"]], frame["species"])
    save(model, "m")
    nearkin.run("predict m birds.csv -o out.csv")
    assert column(OUT, "predicted_label") == SPECIES * 15
    save(PULLMS().fit(frame[["mass", "bill"]].to_numpy(), frame["species"]), "m")
    assert "fitted on an array" in nearkin.error("predict m birds.csv -o out.csv")


def test_neighbors_equal_a_full_sort(nearkin):
    nearkin.run("fit birds.csv -t species -o m")
    encoder, model = load("m")
    distances = model.metric_.pairwise(encoder.transform(read_table(BIRDS).cells))
    np.fill_diagonal(distances, np.inf)

    nearkin.run("neighbors birds.csv -t species -n 3 -o out.csv")
    found = pl.read_csv(OUT)
    assert found.columns == ["row", "rank", "neighbor_row", "distance", *HEADER]
    assert found["row"].to_list() == np.repeat(np.arange(2, 47), 3).tolist()
    assert_allclose(found["distance"], np.sort(distances)[:, :3].ravel(), atol=1e-7)
    assert (found["ring id"] + 1 == found["neighbor_row"]).all()

    line = "neighbors birds.csv --model m --query birds.csv --row 9 -n 2"
    itself, nearest = nearkin.json(line)["neighbors"]
    assert (itself["neighbor_row"], nearest["neighbor_row"]) == (
        9,
        distances[7].argmin() + 2,
    )


def test_a_row_is_not_its_own_neighbour_among_duplicates(nearkin):
    write_csv(BIRDS, [HEADER, *birds(), *[birds()[-1]] * 5])
    pairs = nearkin.json("neighbors birds.csv -t species -n 2")["neighbors"]
    assert len(pairs) == 100
    assert all(pair["row"] != pair["neighbor_row"] for pair in pairs)


@pytest.mark.parametrize(
    ("n_labeled", "target"), [(15, "-t 6"), (1, "-t 6"), (0, "-t 6"), (0, "")]
)
def test_suggest_picks_unlabelled_rows(nearkin, n_labeled, target):
    write_csv(BIRDS, [HEADER, *birds(45, n_labeled)])
    rows = nearkin.json(f"suggest birds.csv {target} -n 6 -o out.csv {CLEAN}")["rows"]
    assert len(set(rows)) == 6
    assert min(rows) > n_labeled + 1
    assert read_csv(OUT)[1:] == [[str(row), *read_csv(BIRDS)[row - 1]] for row in rows]
    if not n_labeled:
        assert {row % 3 for row in rows} == {0, 1, 2}


def test_evaluate_tells_signal_from_noise(nearkin):
    write_csv(BIRDS, [HEADER, *birds(45, 45)])
    line = "evaluate birds.csv -t species -m PULLMS --folds 3"
    signal = nearkin.json(f"{line} {CLEAN} -o out.csv")["scores"]
    noise = nearkin.json(f"{line} --ignore bill --ignore mass")["scores"]
    assert column(OUT, "method") == ["PULLMS", "logistic regression"]
    assert all(s["error"]["value"] == 0 < s["error"]["high"] < 0.1 for s in signal)
    assert all(s["error"]["low"] > 0.3 and s["auc"]["value"] < 0.7 for s in noise)


def test_evaluate_can_hold_out_whole_groups(nearkin):
    centers = np.random.default_rng(0).normal(size=(16, 6))
    rows = [
        [f"p{i % 16}", *(centers[i % 16] + i / 1e4), "ab"[i % 2]] for i in range(64)
    ]
    write_csv(NEW, [["who", *"uvwxyz", "kind"], *rows])
    line = "evaluate new.csv -t kind -m PULLMS --folds 4"
    by_row = nearkin.json(f"{line} --ignore who")["scores"][0]["error"]["value"]
    by_group = nearkin.json(f"{line} --group who")["scores"][0]["error"]["value"]
    assert by_row < 0.1 < 0.25 < by_group


def test_demo_reports_what_label_does_on_its_table(nearkin):
    errors = nearkin.json("demo --draws 1 --save wine.csv")["errors"]
    nearkin.run("label wine.csv -t class -o out.csv")
    X, y = load_wine(return_X_y=True)
    hidden = np.array(column(OUT, "class")) == ""
    assert (~hidden).sum() == 9
    nearest = KNeighborsClassifier(1).fit(scale(X)[~hidden], y[~hidden])
    assert errors["Euclidean 1-NN"] == pytest.approx(
        1 - nearest.score(scale(X)[hidden], y[hidden])
    )
    predicted = np.array([int(name[-1]) for name in column(OUT, "predicted_class")])
    assert errors[options.DEFAULT_METHOD] == pytest.approx(
        np.mean((predicted != y)[hidden]), abs=0.03
    )


@pytest.mark.parametrize("name", main.commands)
def test_each_help_has_an_example_that_parses(nearkin, name):
    text = nearkin.run(f"{name} --help").stdout
    assert "--json" in text
    assert "--seed" in text
    words = text.partition("Example:")[2].split()
    for file in ("birds.xlsx", "birds.nearkin", "new.csv"):
        shutil.copy(FOLDER / "PULLMS.nearkin", file)
    assert words[:2] == ["nearkin", name]
    main.commands[name].make_context(name, words[2:])


def test_the_format_option_offers_what_the_reader_reads():
    (option,) = (p for p in main.commands["label"].params if p.name == "format")
    assert tuple(option.type.choices) == FORMATS


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.slow
def test_wide_tables_with_any_column_names(nearkin, suffix):
    header = [
        "*",
        "^a.*$",
        "key",
        "row",
        "CD4+",
        "CD4-",
        *map("g{}".format, range(1100)),
    ]
    values = np.random.default_rng(0).normal(size=(8, len(header) - 2)).round(2)
    rows = [
        ["uv"[i % 2], f"{i % 3},5", *row, ["a", "b", "", ""][i % 4]]
        for i, row in enumerate(values)
    ]
    write_csv(NEW, [[*header, "^kind$"], *rows])
    report = "--report r.html" if suffix == "csv" else ""
    nearkin.run(f"label new.csv -t ^kind$ -o out.{suffix} -m PULLMS {report}")
    assert read_table(f"out.{suffix}").cells.columns[:-4] == header
    nearkin.run(f"neighbors out.{suffix} -t * -o near.{suffix} -m PULLMS")
