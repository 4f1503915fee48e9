"""The settings of a survival analysis."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from theramark.validation.loop import ValidationSettings

Method = Literal["auto", "all", "forest", "extra_trees", "boosting", "elastic_net", "svm"]
Objective = Literal["ranking", "regression"]
Kernel = Literal["linear", "rbf"]
_PAPER_REPEATS = 10
# Redrawing the folds steadies a small cohort's figure, and does little for a large one's.
_PATIENTS_TIMES_REPEATS = 5000


class SurvivalSettings(ValidationSettings):
    """`docs/survival.md` describes each one. `horizons` are in the cohort's unit of time."""

    method: Method = "auto"
    repeats: int | None = Field(None, ge=1, le=100)  # type: ignore[assignment]
    inner_folds: int = Field(3, ge=2, le=10)
    horizons: tuple[PositiveFloat, ...] = Field((), max_length=20)
    endpoint: str | None = None
    encodings: tuple[str, ...] = ()
    gene_sets: dict[str, list[str]] = Field({}, max_length=10)
    pathways: dict[str, list[str]] = {}
    min_frequency: float | None = Field(None, ge=0, le=1)
    max_features: int = Field(300, ge=1, le=5000)
    svm_objective: Objective | None = None
    svm_kernel: Kernel | None = None
    curves: Literal["calibrated", "native"] = "calibrated"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.curves == "native" and self.method in ("auto", "all", "svm"):
            raise ValueError(f"the method {self.method!r} has no native curves; leave 'curves' as 'calibrated'")
        if self.encodings and self.method == "all":
            raise ValueError("the method 'all' compares its own feature sets, so it takes no 'encodings'")
        if (self.svm_objective or self.svm_kernel) and self.method not in ("all", "svm"):
            raise ValueError("'svm_objective' and 'svm_kernel' need the method 'svm' or 'all'")
        return self

    def for_patients(self, patients: int) -> Self:
        """These settings with the number of repeats settled."""
        suited = min(_PAPER_REPEATS, max(1, _PATIENTS_TIMES_REPEATS // max(patients, 1)))
        return self.model_copy(update={"repeats": self.repeats or (_PAPER_REPEATS if self.method == "all" else suited)})
