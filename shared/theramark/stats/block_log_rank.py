"""The log-rank test inside many blocks of one trial, in which a patient may count several times."""

import numpy as np
from numba import njit

from theramark.arrays import Floats, Ints


def block_log_rank(counts: Floats, time: Floats, event: Floats, treated: Floats) -> Floats:
    """The z of each row of `counts`, shape (blocks, patients), as if each patient were repeated that often.

    Positive means fewer events than expected in the treated arm. A block with no information gives 0.
    """
    latest_first = np.argsort(-time, kind="stable")
    columns = (np.asarray(values, dtype=float)[latest_first] for values in (time, event, treated))
    z: Floats = _block_z(np.ascontiguousarray(counts, dtype=np.float32), latest_first, *columns)
    return z


@njit(cache=True)
def _block_z(counts: Floats, order: Ints, time: Floats, event: Floats, treated: Floats) -> Floats:
    z = np.zeros(len(counts))
    for block in range(len(counts)):
        at_risk = treated_at_risk = events = spared = variance = 0.0
        for place in range(len(order)):
            count = counts[block, order[place]]
            at_risk += count
            treated_at_risk += count * treated[place]
            events += count * event[place]
            spared -= count * event[place] * treated[place]
            if events > 0 and (place + 1 == len(order) or time[place + 1] != time[place]):
                share = treated_at_risk / at_risk
                spared += events * share
                if at_risk > 1:
                    variance += events * share * (1 - share) * (at_risk - events) / (at_risk - 1)
                events = 0.0
        if variance > 0:
            z[block] = spared / np.sqrt(variance)
    return z
