"""Many statistics at once, each judged against the same random draws."""

from typing import NamedTuple

import numpy as np

from theramark.arrays import Floats


class AgainstDraws(NamedTuple):
    p: Floats
    familywise_p: Floats


def against_draws(pooled: Floats, least_spread: float) -> AgainstDraws:
    """`pooled` is (1 + draws, tests), with the observed row first; larger is more extreme.

    The family-wise p is Westfall and Young's max-T on standardised values. Their min-p has no power once tests
    outnumber draws, since every draw is then the most extreme in some test. `least_spread` is added to each standard
    deviation, so that a test which the draws hardly ever move cannot set the bar. The observed row counts among the
    draws throughout, which makes both p-values exact.
    """
    excess = (pooled - pooled.mean(axis=0)) / (pooled.std(axis=0) + least_spread)
    below = np.searchsorted(np.sort(excess.max(axis=1)), excess[0])
    return AgainstDraws((pooled >= pooled[0]).mean(axis=0), (len(pooled) - below) / len(pooled))
