"""Hypergeometric tail probabilities as a look-up table, for work that needs millions of them."""

import numpy as np
from scipy.special import gammaln

from theramark.arrays import Floats, Ints


def tail_table(population: int, marked: int, draws: Ints) -> Floats:
    """Shape (draws, marked + 1): −log10 of the chance of at least k marked items in each number of draws.

    It is worked in logarithms, so it stays finite where the chance underflows. An impossible count is infinite.
    """
    log_factorial = gammaln(np.arange(population + 1) + 1)

    def log_choose(n: int, k: Ints) -> Floats:
        possible = np.clip(k, 0, n)
        return np.where(
            k == possible, log_factorial[n] - log_factorial[possible] - log_factorial[n - possible], -np.inf
        )

    hits = np.arange(marked + 1)
    log_ways = log_choose(marked, hits) + log_choose(population - marked, draws[:, None] - hits)
    log_tails = np.logaddexp.accumulate(log_ways[:, ::-1], axis=1)[:, ::-1]
    table: Floats = (log_tails[:, :1] - log_tails) / np.log(10)
    return table
