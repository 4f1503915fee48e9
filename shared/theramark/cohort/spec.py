"""The cohort file: one TOML file that says what a cohort's columns mean."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from theramark.cohort.assays import Kind
from theramark.cohort.values import label
from theramark.errors import InputError, listing
from theramark.settings import Settings

TmbUnit = Literal["per_mb", "count"]
TimeUnit = Literal["days", "weeks", "months", "years"]
ExpressionScale = Literal["tpm", "log2", "standardised"]

_Value = str | bool | int | float
Coding = Annotated[
    list[_Value], BeforeValidator(lambda value: value if isinstance(value, list) else [value]), Field(min_length=1)
]


def _check_disjoint(first: list[_Value], second: list[_Value]) -> None:
    if both := {label(value) for value in first} & {label(value) for value in second}:
        raise ValueError(f"{listing(sorted(both))} stands in both codings")


class ClinicalSpec(Settings):
    file: str
    sheet: str | None = None
    id: str | None = None


class MutationsSpec(Settings):
    file: str | None = None
    sheet: str | None = None
    assay: str | None = None
    size_mb: float | None = Field(None, gt=0)
    calls: list[Kind] = Field(["mutation"], min_length=1)
    columns: dict[str, str] = {}


class ExpressionSpec(Settings):
    file: str
    sheet: str | None = None
    scale: ExpressionScale


class ResponseSpec(Settings):
    column: str
    responder: Coding
    non_responder: Coding

    @model_validator(mode="after")
    def _disjoint(self) -> Self:
        _check_disjoint(self.responder, self.non_responder)
        return self


class SurvivalSpec(Settings):
    time: str
    unit: TimeUnit
    status: str
    event: Coding
    censored: Coding

    @model_validator(mode="after")
    def _disjoint(self) -> Self:
        _check_disjoint(self.event, self.censored)
        return self


class ArmSpec(Settings):
    column: str
    treated: Coding
    control: Coding
    randomised: bool = True
    strata: list[str] = []

    @model_validator(mode="after")
    def _disjoint(self) -> Self:
        _check_disjoint(self.treated, self.control)
        return self


class CohortSpec(Settings):
    """Every key of the cohort file; `docs/cohort-file.md` describes them."""

    name: str | None = None
    simulated: bool = False
    cbioportal: str | None = None
    clinical: list[ClinicalSpec] = []
    mutations: MutationsSpec | None = None
    expression: ExpressionSpec | None = None
    panels: dict[str, str | list[str]] = {}
    where: dict[str, Coding] = {}
    response: ResponseSpec | None = None
    survival: SurvivalSpec | None = None
    arm: ArmSpec | None = None
    tmb: str | None = None
    tmb_unit: TmbUnit | None = None
    tumour_type: str | None = None
    covariates: list[str] = []
    known_at_baseline: list[str] = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.tmb and not self.tmb_unit:
            raise ValueError("'tmb' needs 'tmb_unit', either \"per_mb\" or \"count\"")
        if not (self.cbioportal or self.clinical or self.expression or (self.mutations and self.mutations.file)):
            raise ValueError("it names no data. Add 'cbioportal', [[clinical]], [mutations] or [expression]")
        return self


def read_spec(path: Path) -> CohortSpec:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot read the cohort file ({error.strerror}).") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name}: not a cohort file in UTF-8 TOML ({error}).") from None
    return CohortSpec.parse(values, where=path.name)
