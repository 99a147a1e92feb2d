"""The parts from which the metric learners are made, for building your own.

Parts take float64 arrays as they are, without the estimators' checks and scaling.
Labels are class codes from 0, with -1 for unlabelled rows.
"""

from nearkin._core.progress import Progress, StopReason
from nearkin._estimators.base import MetricClassifier
from nearkin._estimators.glued import GluedClassifier
from nearkin._estimators.learner import FitContext, MetricLearner
from nearkin._estimators.linear_map import LinearMapMixin
from nearkin._geometry.metric import Metric
from nearkin._geometry.partitions import CenterPartition, Partition
from nearkin._geometry.quadratic import LinearMetric, LocalMetric
from nearkin._geometry.space import Space
from nearkin._learning.anchor import anchored_problem
from nearkin._learning.batches import mini_batches
from nearkin._learning.constraints import Constraints
from nearkin._learning.factors import FactorAnchor, Factored, euclidean_factor
from nearkin._learning.lbfgs import lbfgs
from nearkin._learning.margin_blocks import BlockMarginLoss
from nearkin._learning.margins import LargeMarginLoss
from nearkin._learning.refining import refine_metric
from nearkin._learning.regions import (
    blended_partition,
    class_partition,
    kmeans_partition,
)
from nearkin._learning.settings import GluedSettings
from nearkin._learning.soft_neighbors import SoftNeighborLoss
from nearkin._learning.solvers import (
    SolverResult,
    intrinsic_descent,
    projected_subgradient,
)
from nearkin._learning.terms import (
    FrobeniusAnchor,
    LinearTerm,
    Term,
    TripletHinge,
    VonNeumannAnchor,
    graph_regularizer,
    smooth_triplet_loss,
)
from nearkin._learning.tuples import target_pairs, target_triplets
from nearkin._search.nearest_partition import NearestRowPartition
from nearkin._search.pairs import PairOperator

__all__ = [
    "BlockMarginLoss",
    "CenterPartition",
    "Constraints",
    "FactorAnchor",
    "Factored",
    "FitContext",
    "FrobeniusAnchor",
    "GluedClassifier",
    "GluedSettings",
    "LargeMarginLoss",
    "LinearMapMixin",
    "LinearMetric",
    "LinearTerm",
    "LocalMetric",
    "Metric",
    "MetricClassifier",
    "MetricLearner",
    "NearestRowPartition",
    "PairOperator",
    "Partition",
    "Progress",
    "SoftNeighborLoss",
    "SolverResult",
    "Space",
    "StopReason",
    "Term",
    "TripletHinge",
    "VonNeumannAnchor",
    "anchored_problem",
    "blended_partition",
    "class_partition",
    "euclidean_factor",
    "graph_regularizer",
    "intrinsic_descent",
    "kmeans_partition",
    "lbfgs",
    "mini_batches",
    "projected_subgradient",
    "refine_metric",
    "smooth_triplet_loss",
    "target_pairs",
    "target_triplets",
]
