"""The responder analysis's settings. The defaults are the paper's, where it has them."""

import re
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from theramark.analysis import AnalysisSettings
from theramark.models.frozen import MODEL_NAME
from theramark.models.topology.homology import MAX_POINTS

Probability = Annotated[float, Field(gt=0, lt=1)]


class ResponderSettings(AnalysisSettings):
    """`docs/responders.md` describes each one."""

    permutations: int = Field(20_000, ge=19, le=1_000_000)
    bands: int = Field(14, ge=2, le=100)
    draws: int = Field(1000, ge=20, le=20_000)
    points: int = Field(30, ge=5, le=MAX_POINTS)
    window: float = Field(0.25, ge=0.05, le=1)
    step: float = Field(0.15, ge=0.02, le=1)
    merge_distance: float = Field(0.3, ge=0, lt=1)
    components: int = Field(10, ge=1, le=30)
    cut_points: tuple[Probability, ...] = Field((5e-2, 1e-2, 1e-3, 1e-4, 1e-5), min_length=1, max_length=20)
    tau: float | None = Field(None, gt=0)
    folds: int = Field(10, ge=2, le=20)
    subsamples: int = Field(200, ge=2, le=2000)
    module_genes: int = Field(2000, ge=10, le=5000)
    panel_genes: int = Field(30, ge=2, le=500)
    signatures: dict[str, list[str]] = Field({}, max_length=50)

    @field_validator("name")
    @classmethod
    def _leaves_room_for_suffix(cls, name: str | None) -> str | None:
        if name and not re.match(MODEL_NAME, f"{name}-geometric"):
            raise ValueError("it is too long to be followed by '-geometric', the full model's name")
        return name

    @model_validator(mode="after")
    def _windows_leave_no_gap(self) -> Self:
        if self.step > self.window:
            raise ValueError("'step' cannot exceed 'window', or some patients would be in no window")
        return self
