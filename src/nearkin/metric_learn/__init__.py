"""The learners of metric-learn 0.7.0, under its names and with its parameters."""

from nearkin.metric_learn._covariance import Covariance
from nearkin.metric_learn._itml import ITML, ITML_Supervised
from nearkin.metric_learn._lfda import LFDA
from nearkin.metric_learn._lmnn import LMNN
from nearkin.metric_learn._lsml import LSML, LSML_Supervised
from nearkin.metric_learn._mlkr import MLKR
from nearkin.metric_learn._mmc import MMC, MMC_Supervised
from nearkin.metric_learn._nca import NCA
from nearkin.metric_learn._rca import RCA, RCA_Supervised
from nearkin.metric_learn._scml import SCML, SCML_Supervised
from nearkin.metric_learn._sdml import SDML, SDML_Supervised
from nearkin.metric_learn.constraints import Constraints

#: The release of metric-learn whose interface this is.
__version__ = "0.7.0"
__all__ = [
    "ITML",
    "LFDA",
    "LMNN",
    "LSML",
    "MLKR",
    "MMC",
    "NCA",
    "RCA",
    "SCML",
    "SDML",
    "Constraints",
    "Covariance",
    "ITML_Supervised",
    "LSML_Supervised",
    "MMC_Supervised",
    "RCA_Supervised",
    "SCML_Supervised",
    "SDML_Supervised",
]
