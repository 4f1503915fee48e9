"""Sample quality by arm, from expression alone: a technical imbalance could pass for an effect of treatment."""

import re

import numpy as np
import pandas as pd
from scipy.special import entr

from theramark.cohort.cohort import Expression
from theramark.responders.trial import Trial
from theramark.stats.association import welch

_RIBOSOMAL = re.compile(r"RP[LS]\d+[AXYL]?\d?|RPLP[012]|RPSA")


def quality_by_arm(expression: Expression, trial: Trial) -> pd.DataFrame:
    """The paper's four proxies, less any that do not vary. Standardised values have none."""
    if expression.scale == "standardised":
        return pd.DataFrame()
    floor = expression.values.min()
    ribosomal = np.array([bool(_RIBOSOMAL.fullmatch(gene)) for gene in expression.genes])
    proxies = np.zeros((len(trial), 4))
    for row, sample in enumerate(expression.values):
        abundance = sample if expression.scale == "tpm" else np.exp2(sample - sample.max())
        share, detected = abundance / (abundance.sum() or 1), sample[sample > floor]
        median = np.median(detected) if len(detected) else floor
        proxies[row] = np.mean(sample == floor), median, share[ribosomal].sum(), entr(share).sum() / np.log(2)
    names = ("share of genes at the floor", "median above the floor", "ribosomal share", "entropy (bits)")
    rows = []
    for name, values in zip(names, proxies.T, strict=True):
        treated, control = values[trial.treated == 1], values[trial.treated == 0]
        if np.ptp(treated) or np.ptp(control):
            test, spread = welch(treated, control), np.sqrt((treated.var(ddof=1) + control.var(ddof=1)) / 2)
            rows.append((name, treated.mean(), control.mean(), test.estimate / spread, test.p))
    return pd.DataFrame(rows, columns=["proxy", "treated", "control", "standardised_difference", "balance_p"])
