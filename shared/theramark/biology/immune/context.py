"""Every immune score of a cohort, and an account of those that it cannot support."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.cohort.immune_tables import ImmuneTables
from theramark.encoding.immune import ImmuneEncoder, abundance_of, genes_wanted
from theramark.encoding.immunophenoscore import Immunophenoscore


@dataclass(frozen=True)
class ImmuneContext:
    """`values` has a row for each sample. `factors` are its immunophenogram's z-scores, if there is one."""

    encoder: ImmuneEncoder
    values: pd.DataFrame
    status: list[str]
    flags: list[str]
    support: dict[str, dict[str, Any]]
    factors: Floats | None

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        abundance = abundance_of(cohort)
        encoder = ImmuneEncoder.supported_by(cohort, abundance)
        features = encoder.features(cohort, abundance)
        status = ["ok" if known else "refused: no expression" for known in features.known.sum(axis=1).tolist()]
        for row, reason in features.refusals.items():
            status[row] = f"refused: {reason}"
        flags = ["; ".join(features.flags.get(row, [])) if status[row] == "ok" else "" for row in range(len(cohort))]

        support = {}
        for name, genes in genes_wanted(cohort.info.immune or ImmuneTables()).items():
            if name in encoder.scores or name in encoder.left_out:
                absent = abundance.absent(genes)
                support[name] = {
                    "computed": name in encoder.scores,
                    "reason": encoder.left_out.get(name, ""),
                    "genes": len(genes),
                    "absent_count": len(absent),
                    "absent_genes": absent,
                }
        ips = encoder.scores.get("immunophenoscore")
        factors = ips.factor_scores(abundance) if isinstance(ips, Immunophenoscore) else None
        return cls(encoder, pd.DataFrame(features.values, columns=encoder.names), status, flags, support, factors)

    @property
    def fractions(self) -> pd.DataFrame:
        return self.values.filter(regex="^(fraction|cibersort)_")

    def distribution(self) -> pd.DataFrame:
        quartiles = self.values.quantile(np.array([0.5, 0.25, 0.75])).T
        quartiles.columns = pd.Index(["median", "lower_quartile", "upper_quartile"])
        return quartiles.assign(samples=self.values.count()).rename_axis("score").reset_index()
