"""One feature's carriers against the other patients in survival, for screens of many features.

Screens lean on the far tail of p, with few carriers. There the log-rank and Wald tests give too many small values,
so these use the likelihood ratio.
"""

from typing import NamedTuple

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.stats.cox import fit_cox, likelihood_ratio
from theramark.stats.cox_kernel import Ties
from theramark.stats.estimate import Estimate
from theramark.stats.interaction import PRODUCT, fit_interaction


class RatioTest(NamedTuple):
    ratio: Estimate
    p: float


def carrier_ratio(time: Floats, event: Floats, carrier: Bools, ties: Ties = "efron") -> RatioTest:
    """The hazard ratio of carriers to the others."""
    fit = fit_cox(time, event, carrier, ["carrier"], ties=ties)
    test = likelihood_ratio(fit, fit_cox(time, event, None, ties=ties))
    return RatioTest(fit.term("carrier").exp(), test.p)


def carrier_interaction(time: Floats, event: Floats, carrier: Bools, treated: Bools, ties: Ties = "efron") -> RatioTest:
    """The treatment's hazard ratio in carriers, over that in the others."""
    fit = fit_interaction(time, event, treated, carrier, None, None, None, ties)
    test = likelihood_ratio(fit, fit_cox(time, event, np.column_stack([treated, carrier]), ties=ties))
    return RatioTest(fit.term(PRODUCT).exp(), test.p)
