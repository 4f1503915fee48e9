"""The reference tables of the immune scores: the cohort file's keys for them, and their content."""

from typing import Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, model_validator

from theramark.settings import Settings

ImmuneClass = Literal["MHC", "EC", "SC", "CP"]
IMMUNE_CLASSES: tuple[ImmuneClass, ...] = get_args(ImmuneClass)
# The name in `Cohort.tables` of fractions read from a CIBERSORT result.
CIBERSORT = "cibersort"


class ImmuneSpec(Settings):
    """`[immune]`. A table not named is looked for, by its publisher's name, in `tables` or else the fetch cache."""

    tables: str | None = None
    ips_genes: str | None = None
    signature: str | None = None
    mrna_content: str | None = None
    excluded_genes: list[str] = []
    cibersort: str | None = None


class IpsGene(NamedTuple):
    gene: str
    factor: str
    group: ImmuneClass
    weight: float


class SignatureMatrix(BaseModel):
    """`values[gene][cell type]` is TPM in pure cells. `mrna` is each type's relative content of it, if known."""

    model_config = ConfigDict(frozen=True)
    genes: list[str]
    cell_types: list[str]
    values: list[list[float]]
    mrna: list[float] | None = None

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        widths = {len(row) for row in [*self.values, self.mrna or self.cell_types]}
        if len(self.values) != len(self.genes) or widths != {len(self.cell_types)}:
            raise ValueError("the signature matrix needs one value for each gene and cell type")
        return self


class ImmuneTables(BaseModel):
    """They travel inside the cohort, so a worker or a server needs no file."""

    model_config = ConfigDict(frozen=True)
    ips_genes: list[IpsGene] = []
    signature: SignatureMatrix | None = None
