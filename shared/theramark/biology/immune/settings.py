"""The settings of `immune`. Its reference tables travel with the cohort."""

from typing import Self

from pydantic import Field, model_validator

from theramark.analysis import AnalysisSettings


class ImmuneSettings(AnalysisSettings):
    """`docs/immune.md` describes each one."""

    name: None = None
    model: str | None = None
    override: bool = False
    untreated: bool = False
    samples: list[str] = Field([], max_length=50)

    @model_validator(mode="after")
    def _with_a_model(self) -> Self:
        if (self.untreated or self.override) and not self.model:
            raise ValueError("'untreated' and 'override' concern a model's groups, so they need 'model'")
        return self
