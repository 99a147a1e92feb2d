"""Public tables that are read as they were published, with categories and gaps."""

from pathlib import Path
from typing import NamedTuple


class Published(NamedTuple):
    """A table, and which of its columns to predict."""

    #: A key of the catalog's sources, a slash, and the path within that source.
    download: str
    #: None means the last column.
    target: str | None = None
    #: Names of rows, and columns that give the target away.
    dropped: tuple[str, ...] = ()
    #: A measured target is cut into classes at these quantiles.
    cuts: tuple[float, ...] = ()

    @property
    def file(self) -> str:
        """Its place in the data folder."""
        return f"aside/{Path(self.download).name}"


def _classes(name: str, target: str | None = None, *dropped: str) -> Published:
    return Published(f"arff/classification/{name}.arff", target, dropped)


def _measured(name: str, *cuts: float) -> Published:
    return Published(f"arff/regression/{name}.arff", cuts=cuts)


def _modeldata(file: str, target: str, *dropped: str) -> Published:
    return Published(f"modeldata/data/{file}", target, dropped)


TABLES = {
    "ad_data": _modeldata("ad_data.RData", "Class"),
    "anneal": _classes("anneal"),
    "arrhythmia": _classes("arrhythmia"),
    "attrition": _modeldata("attrition.RData", "Attrition"),
    "banknote": Published("brownlee/banknote_authentication.csv"),
    "cal.housing": _measured("cal.housing", 0.33, 0.67),
    "cells": _modeldata("cells.RData", "class", "case"),
    "column3C": _classes("column3C"),
    "credit_data": _modeldata("credit_data.RData", "Status"),
    "elevators": _measured("elevators", 0.7),
    "fried": _measured("fried", 0.5),
    "house8L": _measured("house8L", 0.7),
    "hpc_data": _modeldata("hpc_data.RData", "class"),
    "kin8nm": _measured("kin8nm", 0.4, 0.8),
    "leaves": _modeldata("leaf_id_flavia.rda", "species", "apex", "base", "shape"),
    "mlc_churn": _modeldata("mlc_churn.RData", "churn"),
    "oils": _modeldata("oils.RData", "class"),
    "parabolic": _modeldata("parabolic.rda", "class"),
    "penguins": _modeldata("penguins.rda", "species", "island", "sex"),
    "pol": _measured("pol", 0.66),
    "scat": _modeldata("scat.RData", "Species"),
    "seeds": Published("brownlee/wheat-seeds.csv"),
    "soybean": _classes("soybean"),
    "waveform": _classes("waveform5000"),
    "car": _classes("car"),
    "cmc": _classes("cmc"),
    "credit.a": _classes("credit.a"),
    "heart.c": _classes("heart.c"),
    "hypothyroid": _classes("hypothyroid"),
    "kr.vs.kp": _classes("kr.vs.kp"),
    "mushroom": _classes("mushroom"),
    "page.blocks": _classes("page.blocks"),
    "phoneme": Published("brownlee/phoneme.csv"),
    "segment": _classes("segment"),
    "vehicle": _classes("vehicle"),
    "vote": _classes("vote"),
    "white wine": Published("brownlee/winequality-white.csv"),
}


def _statlib(name: str, target: str | None = None, *dropped: str) -> Published:
    return Published(f"arff/statlib/nominal/{name}.arff", target, dropped)


#: Only the benchmark of glued metrics uses these.
MORE_TABLES = {
    "authorship": _statlib("analcatdata_authorship", None, "BookID"),
    "biomed": _statlib(
        "biomed",
        None,
        "Hospital_identification_number_for_blood_sample",
        "Date_that_blood_sample_was_taken",
    ),
    "cars": _statlib("cars"),
    "cpu.act": _measured("cpu.act", 0.33, 0.67),
    "crabs": _statlib("prnn_crabs", "sex", "index"),
    "eucalyptus": Published("arff/agridata/eucalyptus.arff"),
    "hall of fame": _statlib("analcatdata_halloffame", None, "Player"),
    "pd_speech": _modeldata("pd_speech.rda", "class"),
    "puma8NH": _measured("puma8NH", 0.5),
    "soil": Published("arff/statlib/numeric/visualizing_soil.arff", cuts=(0.33, 0.67)),
    "space_ga": Published(
        "arff/statlib/numeric/space_ga.arff", "ln(VOTES/POP)", cuts=(0.5,)
    ),
    "steroids": _modeldata("steroidogenic_toxicity.rda", "class"),
    "stroke": _modeldata("ischemic_stroke.rda", "stroke"),
    "synth": _statlib("prnn_synth"),
    "tecator": Published(
        "arff/statlib/numeric/tecator.arff",
        "fat",
        ("moisture", "protein", *(f"principal_component_{i}" for i in range(1, 23))),
        cuts=(0.33, 0.67),
    ),
    "wind": Published("arff/statlib/numeric/wind.arff", cuts=(0.5,)),
}
