"""Everything that the analysis found, for the summary, the report and the frozen models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.responders import tables
from theramark.responders.genes.study import GeneStudy
from theramark.responders.geometry import Geometry
from theramark.responders.null import CONTINUOUS, TESTED, Null, above_median, predicted_responders
from theramark.responders.settings import ResponderSettings
from theramark.responders.trial import Trial
from theramark.responders.wording import model_evidence


@dataclass(frozen=True)
class Findings:
    """`scores` holds the two learners' and the reference. `signatures_left_out` gives a reason for each."""

    cohort: Cohort
    settings: ResponderSettings
    trial: Trial
    tau: float
    geometry: Geometry
    scores: dict[str, Floats]
    signatures: dict[str, Floats]
    signatures_left_out: dict[str, str]
    null: Null
    genes: GeneStudy

    @cached_property
    def learners(self) -> pd.DataFrame:
        rows = []
        for name, adjusted in self.null.learners.items():
            key = (TESTED, name, CONTINUOUS)
            rows.append(
                (name, self.null.observed[key], float(self.null.draws[key].mean()), self.null.p(key).p, adjusted.p)
            )
        return pd.DataFrame(rows, columns=["score", "z", "null_mean", "p", "p_adjusted"])

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return tables.interaction_table(self.trial, self.scores, self.null, self.tau, self.settings.cut_points)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return tables.agreement_table(self.scores, self.null, self.settings.cut_points)

    @cached_property
    def comparators(self) -> pd.DataFrame:
        return tables.signature_table(self.trial, self.signatures, self.null, self.tau)

    @cached_property
    def panel(self) -> dict[str, Any]:
        assert self.cohort.expression is not None
        panel, names = self.genes.panel, self.cohort.expression.genes
        effects = tables.effects(self.trial, above_median(panel.held_out), self.tau)
        return {
            "follows": panel.follows,
            "higher_in_responders": [names[column] for column in panel.up],
            "lower_in_responders": [names[column] for column in panel.down],
            "p": panel.p.p,
            "permutations": panel.p.draws,
            "held_out": records(pd.DataFrame([effects]))[0],
        }

    def evidence(self, subject: str, p: float) -> str:
        return model_evidence(subject, p, self.null.heterogeneity.p, self.cohort.info.randomised)

    def summary(self) -> dict[str, Any]:
        found, ranking = self.null.heterogeneity, self.genes.ranking
        return {
            "heterogeneity": {
                "estimable": True,
                "p": found.p,
                "monte_carlo_interval": [found.low, found.high],
                "permutations": found.draws,
                **{row.pop("score"): row for row in records(self.learners)},
            },
            "bands": len(self.geometry.bands),
            "tau": self.tau,
            "interactions": records(self.interactions),
            "agreement": records(self.agreement),
            "comparators": records(self.comparators),
            "genes": {
                "ranked": len(ranking.genes),
                "associated": ranking.associated,
                "associated_under_null": float(np.median(ranking.null_associated)),
                "modules": len(ranking.modules),
            },
            "panel": self.panel,
        }

    def patients(self) -> pd.DataFrame:
        columns = {"sample_id": self.cohort.sample_ids, "arm": np.where(self.trial.treated, "treated", "control")}
        columns |= self.scores | {"panel": self.genes.panel.held_out}
        columns |= {f"{name}_responder": predicted_responders(name, score) for name, score in self.scores.items()}
        columns |= {f"module_{number}": each for number, each in enumerate(self.genes.ranking.eigengenes[:5], start=1)}
        return pd.DataFrame(columns)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON can hold them, with None for what is missing."""
    rows: list[dict[str, Any]] = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows
