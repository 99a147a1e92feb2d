"""Keep a caller's settings for floating-point errors from stopping sound arithmetic."""

import numpy as np

#: Decorates a method in which a far row's weight may round to zero, as it should. That
#: is no error even for a caller who has set ``numpy.errstate(all="raise")``.
allow_underflow = np.errstate(under="ignore")
