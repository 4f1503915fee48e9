"""What every encoder is: fitted once, on training patients, and then the same for every sample."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort.cohort import Cohort
from theramark.parts import Part


@dataclass
class Features:
    """`values` has shape (samples, features), with NaN for a value that is neither known nor imputed.

    `known` is false where the sample did not supply the input. `flags` and `refusals` are by row: a
    flagged sample is scored with a caution, and a refused one is not scored.
    """

    values: Floats
    known: Bools
    flags: dict[int, list[str]] = field(default_factory=dict)
    refusals: dict[int, str] = field(default_factory=dict)

    def flag(self, rows: Bools, message: str) -> None:
        for row in np.flatnonzero(rows).tolist():
            self.flags.setdefault(row, []).append(message)


class Encoder(Part):
    """Each subclass has a `fit` class method. A row of `transform` depends on that sample alone."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The features, in column order."""

    @abstractmethod
    def transform(self, cohort: Cohort) -> Features: ...


class CombinedEncoder(Encoder):
    """Several encoders side by side."""

    kind = "encoding.combined"
    encoders: list[Encoder]

    @cached_property
    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.names]

    def transform(self, cohort: Cohort) -> Features:
        blocks = [encoder.transform(cohort) for encoder in self.encoders]
        features = Features(np.hstack([each.values for each in blocks]), np.hstack([each.known for each in blocks]))
        for block in blocks:
            features.refusals = block.refusals | features.refusals
            for row, messages in block.flags.items():
                features.flags.setdefault(row, []).extend(messages)
        return features
