"""The table of the classes that a model file may hold; nothing else is ever built.

- To store a new class, add a row.
- After moving or renaming a class, change its row's home. The tag stays.
- After renaming, adding or reinterpreting a field, change the row's fields and append
  a migration, such as ``migrations=(renamed(old="new"), added(other=None))``. That
  raises the class's state version.
"""

from nearkin._persistence.migrations import (
    added,
    glued_settings,
    kernel_layers,
    member_names,
    novelty_from_flags,
    renamed,
    sharpened_coefficients,
    spreader_neighbors,
    term_digests,
    workbook_times,
)
from nearkin._persistence.stored import StoredClass

# Each of these begins with the parameters that a fitted model still reads.
_CLASSIFIER = "unlabeled n_features_in_ classes_ metric_ transduction_"
_VOTING = f"n_neighbors {_CLASSIFIER} history_ n_iter_ stop_reason_ _voters"
_GLUED = f"{_VOTING} settings_"
_KERNEL_MACHINE = (
    f"kernel {_CLASSIFIER} support_ dual_coef_ intercept_ kernel_penalty_ objective_ "
    "n_iter_ stop_reason_ _space _n_layers _kernel _sharpness _tie_order "
    "_support_vectors _row_weights _row_codes"
)
_KERNEL_MIGRATIONS = (kernel_layers, renamed(_anchors="_support_vectors"))

_LINEAR_MAP = "preprocessor n_features_in_ components_ _center"
_SOLVED = f"{_LINEAR_MAP} history_ n_iter_ stop_reason_"
_METRIC_LEARN = {
    "Covariance": _LINEAR_MAP,
    "LFDA": _LINEAR_MAP,
    "RCA": _LINEAR_MAP,
    "RCA_Supervised": _LINEAR_MAP,
    "LMNN": _SOLVED,
    "NCA": _SOLVED,
    "MLKR": _SOLVED,
    "ITML": f"{_SOLVED} bounds_ threshold_",
    "ITML_Supervised": f"{_SOLVED} bounds_",
    "LSML": f"{_SOLVED} w_",
    "LSML_Supervised": f"{_SOLVED} w_",
    "MMC": f"{_SOLVED} threshold_",
    "MMC_Supervised": _SOLVED,
    "SCML": _SOLVED,
    "SCML_Supervised": _SOLVED,
    "SDML": f"{_SOLVED} threshold_",
    "SDML_Supervised": _SOLVED,
}

STORED_CLASSES = (
    # Estimators
    StoredClass("CMML", "nearkin:CMML", _VOTING),
    StoredClass("GNSML", "nearkin:GNSML", _GLUED, migrations=(glued_settings,)),
    StoredClass("ISSML", "nearkin:ISSML", _GLUED, migrations=(glued_settings,)),
    StoredClass("LMNN", "nearkin:LMNN", _VOTING),
    StoredClass("MultiMetricLMNN", "nearkin:MultiMetricLMNN", _VOTING),
    StoredClass("NCA", "nearkin:NCA", _VOTING),
    StoredClass("PLML", "nearkin:PLML", _VOTING),
    StoredClass("PULLMH", "nearkin:PULLMH", _GLUED, migrations=(glued_settings,)),
    StoredClass("PULLMS", "nearkin:PULLMS", _GLUED, migrations=(glued_settings,)),
    StoredClass("ONKL", "nearkin:ONKL", _KERNEL_MACHINE, migrations=_KERNEL_MIGRATIONS),
    StoredClass(
        "ONJKL",
        "nearkin:ONJKL",
        f"{_KERNEL_MACHINE} kernel_params_ kernel_weights_ view_weights_",
        migrations=_KERNEL_MIGRATIONS,
    ),
    StoredClass(
        "FewLabelClassifier",
        "nearkin:FewLabelClassifier",
        f"{_CLASSIFIER} label_distributions_ novelty_ unfamiliar_ _views _committee "
        "_familiarity _mean_row_bounds",
        migrations=(renamed(_blank="_mean_row_bounds"), novelty_from_flags),
    ),
    StoredClass(
        "FewLabelTagger",
        "nearkin:FewLabelTagger",
        "n_features_in_ classes_ metric_ transduction_ label_distributions_ threshold_ "
        "left_out_probabilities_ left_out_tags_ _views _scorers _shares _names _rule "
        "_is_never_empty",
    ),
    StoredClass(
        "NeighborIndex",
        "nearkin:NeighborIndex",
        "n_neighbors radius n_features_in_ n_samples_fit_ _indexed",
    ),
    StoredClass("Voters", "nearkin._estimators.voting:Voters", "metric rows codes"),
    StoredClass("StopReason", "nearkin._core.progress:StopReason"),
    *(
        StoredClass(f"metric_learn.{name}", f"nearkin.metric_learn:{name}", fields)
        for name, fields in _METRIC_LEARN.items()
    ),
    # Tables
    StoredClass(
        "TableEncoder",
        "nearkin.tables:TableEncoder",
        "missing decimal date_order match_case n_features_in_ kinds_ notes_ "
        "target_name_ tag_form_ _columns _means _usual_decimal _usual_measured "
        "_weights",
        migrations=(workbook_times, added(_weights=None), added(tag_form_=None)),
    ),
    StoredClass(
        "NumberColumn",
        "nearkin._encoding.columns.number:NumberColumn",
        "name quantiles unit marks_gaps",
        migrations=(added(marks_gaps=False),),
    ),
    StoredClass(
        "DateColumn",
        "nearkin._encoding.columns.date:DateColumn",
        "name order first_day",
        migrations=(added(first_day=0.0),),
    ),
    StoredClass(
        "CategoryColumn",
        "nearkin._encoding.columns.category:CategoryColumn",
        "name keys shown blank_is_value exact",
        migrations=(added(blank_is_value=False, exact=False),),
    ),
    StoredClass(
        "OptionsColumn",
        "nearkin._encoding.columns.options:OptionsColumn",
        "name separator keys shown blank_is_value",
    ),
    StoredClass(
        "TextColumn",
        "nearkin._encoding.columns.topics:TopicsColumn",
        "name words weights components",
    ),
    StoredClass(
        "TextBlocks",
        "nearkin._encoding.columns.text:TextColumn",
        "name words model width placeholders",
        migrations=(added(placeholders=None),),
    ),
    StoredClass(
        "Words",
        "nearkin._encoding.words:Words",
        "terms rarities components",
        migrations=(term_digests,),
    ),
    StoredClass(
        "ImageColumn",
        "nearkin._encoding.columns.image:ImageColumn",
        "name model width levels",
        migrations=(added(levels=None),),
    ),
    StoredClass(
        "Pretrained",
        "nearkin._embedding.hub:Pretrained",
        "name revision prefix",
        migrations=(added(prefix=None),),
    ),
    StoredClass(
        "Weights",
        "nearkin._encoding.weights:Weights",
        "stops is_block priors scales shares names named",
    ),
    # Metrics
    StoredClass("Space", "nearkin._geometry.space:Space", "center weights basis"),
    StoredClass(
        "LinearMetric", "nearkin._geometry.quadratic:LinearMetric", "factor space"
    ),
    StoredClass("_Euclidean", "nearkin._geometry.quadratic:_Euclidean", "factor space"),
    StoredClass(
        "LocalMetric",
        "nearkin._geometry.quadratic:LocalMetric",
        "partition matrices side space",
    ),
    StoredClass(
        "KernelMetric", "nearkin._geometry.kernel_metric:KernelMetric", "space kernel"
    ),
    StoredClass(
        "CenterPartition",
        "nearkin._geometry.partitions:CenterPartition",
        "centers bandwidth matrix",
    ),
    StoredClass(
        "NearestRowPartition",
        "nearkin._search.nearest_partition:NearestRowPartition",
        "rows row_weights factor",
    ),
    # Kernels
    StoredClass(
        "ExponentialKernel",
        "nearkin._geometry.kernels:ExponentialKernel",
        "gamma manhattan",
    ),
    StoredClass(
        "PolynomialKernel",
        "nearkin._geometry.kernels:PolynomialKernel",
        "gamma degree coef0",
    ),
    StoredClass(
        "PrecomputedKernel", "nearkin._geometry.kernels:PrecomputedKernel", "layer"
    ),
    StoredClass("ViewKernel", "nearkin._geometry.kernels:ViewKernel", "kernel columns"),
    StoredClass("KernelSum", "nearkin._geometry.kernels:KernelSum", "kernels weights"),
    # These two can be saved when their function is another model's kernel.
    StoredClass(
        "UserKernel", "nearkin._geometry.kernels:UserKernel", "function parameters"
    ),
    StoredClass("KernelFamily", "nearkin.kernels:KernelFamily", "function bounds log"),
    # The parts of FewLabelClassifier
    StoredClass("Views", "nearkin._fewlabel.views:Views", "plain ranks ranked"),
    StoredClass(
        "SparseViews",
        "nearkin._fewlabel.sparse_views:SparseViews",
        "plain units ranked common",
    ),
    StoredClass("RankMap", "nearkin._fewlabel.views:RankMap", "knots scores"),
    StoredClass(
        "Committee",
        "nearkin._fewlabel.committee:Committee",
        "names members views pool",
        migrations=(member_names,),
    ),
    StoredClass(
        "Pool",
        "nearkin._fewlabel.pooling:Pool",
        "weights offsets power noise",
        migrations=(added(noise=0.0),),
    ),
    StoredClass(
        "KernelRidge",
        "nearkin._fewlabel.kernels:KernelRidge",
        "factor width landmarks coefficients",
        migrations=(sharpened_coefficients,),
    ),
    StoredClass(
        "Forest",
        "nearkin._fewlabel.forest:Forest",
        "axes roots columns thresholds children outcomes shares",
    ),
    StoredClass(
        "LinearRidge", "nearkin._persistence.retired:LinearRidge", "slopes intercepts"
    ),
    StoredClass(
        "Spreader",
        "nearkin._fewlabel.spreading:Spreader",
        "factor points scores n_neighbors",
        migrations=(spreader_neighbors,),
    ),
    StoredClass(
        "ClassDensities",
        "nearkin._fewlabel.mixtures:ClassDensities",
        "means factors scales offsets degrees_of_freedom",
        migrations=(renamed(freedom="degrees_of_freedom"),),
    ),
    StoredClass(
        "Reweighted", "nearkin._fewlabel.members:ColumnSubset", "columns scales member"
    ),
    StoredClass(
        "Familiarity",
        "nearkin._fewlabel.familiarity:Familiarity",
        "factor points labeled detached cluster_limit outlier_limit remoteness "
        "n_neighbors n_linked",
        migrations=(
            renamed(strict="cluster_limit", lenient="outlier_limit"),
            added(remoteness=None, n_neighbors=1),
            added(n_linked=None),
        ),
    ),
    # The parts of FewLabelTagger
    StoredClass(
        "TagViews",
        "nearkin._fewlabel.tagger:TagViews",
        "views plain_factor ranked_factor smoother",
    ),
    StoredClass(
        "Smoother",
        "nearkin._fewlabel.tag_scores:Smoother",
        "points smoothed n_neighbors",
    ),
    StoredClass(
        "TagRidge",
        "nearkin._fewlabel.tag_scores:TagRidge",
        "width landmarks coefficients",
    ),
    StoredClass(
        "TagPlane", "nearkin._fewlabel.tag_scores:TagPlane", "slopes intercepts"
    ),
    StoredClass(
        "TagForest", "nearkin._fewlabel.tag_scores:TagForest", "columns forest fallback"
    ),
)


class UnknownClassError(Exception):
    """A file names a class, or a state version of one, that is not in the table."""


def stored_as(cls: type) -> StoredClass | None:
    """Return the row of exactly this class; a subclass would lose its own code."""
    namesakes = (row for row in STORED_CLASSES if row.home.endswith(f":{cls.__name__}"))
    return next((row for row in namesakes if row.cls is cls), None)


def find_class(name: str) -> tuple[StoredClass, int]:
    """Return the row and the state version that a file means by `name`."""
    for row in STORED_CLASSES:
        for version in range(1, row.version + 1):
            if row.name_at(version) == name:
                return row, version
    raise UnknownClassError(repr(name))
