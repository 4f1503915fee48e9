"""What every encoder is: fitted once, on training patients, and then the same for every sample."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from theramark.arrays import Bools, Floats, Ints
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

    def flag_outside(self, names: Sequence[str], ranges: Mapping[str, tuple[float, float]]) -> None:
        for column, name in enumerate(names):
            if name in ranges:
                values, (low, high) = self.values[:, column], ranges[name]
                self.flag((values < low) | (values > high), f"{name} is outside the training range")

    def ranges(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each feature that has any."""
        seen = {name: self.values[self.known[:, column], column] for column, name in enumerate(names)}
        return {name: (float(values.min()), float(values.max())) for name, values in seen.items() if values.size}


class Encoder(Part):
    """Each subclass has a `fit` class method. A row of `transform` depends on that sample alone."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The features, in column order."""

    @property
    def left_out(self) -> dict[str, str]:
        """The features that training could not supply, each with the reason."""
        return {}

    @abstractmethod
    def transform(self, cohort: Cohort) -> Features: ...

    def select(self, columns: Ints) -> "Encoder":
        """An encoder for just these features, in this order."""
        wanted = [int(column) for column in columns]
        return self if wanted == list(range(len(self.names))) else SelectedEncoder(encoder=self, columns=wanted)


class SelectedEncoder(Encoder):
    """Some of the features of an encoder that can only compute them together."""

    kind = "encoding.selected"
    encoder: Encoder
    columns: list[int]

    @cached_property
    def names(self) -> list[str]:
        return [self.encoder.names[column] for column in self.columns]

    def transform(self, cohort: Cohort) -> Features:
        features = self.encoder.transform(cohort)
        features.values, features.known = features.values[:, self.columns], features.known[:, self.columns]
        return features


class CombinedEncoder(Encoder):
    """Several encoders side by side."""

    kind = "encoding.combined"
    encoders: list[Encoder]

    @cached_property
    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.names]

    @property
    def left_out(self) -> dict[str, str]:
        return {name: reason for encoder in self.encoders for name, reason in encoder.left_out.items()}

    def select(self, columns: Ints) -> Encoder:
        """Members with no chosen feature are dropped, so their inputs are no longer asked for."""
        ascending, order = np.unique(np.asarray(columns, dtype=int), return_inverse=True)
        starts = np.cumsum([0, *(len(encoder.names) for encoder in self.encoders)])
        member = np.searchsorted(starts, ascending, side="right") - 1
        chosen = [self.encoders[each].select(ascending[member == each] - starts[each]) for each in np.unique(member)]
        return Encoder.select(CombinedEncoder(encoders=chosen), order)

    def transform(self, cohort: Cohort) -> Features:
        blocks = [encoder.transform(cohort) for encoder in self.encoders]
        if not blocks:
            return Features(np.zeros((len(cohort), 0)), np.zeros((len(cohort), 0), dtype=bool))
        features = Features(np.hstack([each.values for each in blocks]), np.hstack([each.known for each in blocks]))
        for block in blocks:
            features.refusals = block.refusals | features.refusals
            for row, messages in block.flags.items():
                features.flags.setdefault(row, []).extend(messages)
        return features
