"""The search's settings. The defaults are the paper's."""

from pydantic import Field, field_validator

from theramark.encoding.genes import GENE_ENCODINGS, GeneEncoding
from theramark.validation.loop import ValidationSettings


class SearchSettings(ValidationSettings):
    """`docs/search.md` describes each one."""

    encodings: tuple[GeneEncoding, ...] = Field(GENE_ENCODINGS, min_length=1)
    runs: int = Field(10, ge=1, le=1000)
    generations: int = Field(200, ge=1, le=100_000)
    population: int = Field(1000, ge=2, le=100_000)
    mutant_share: float = Field(0.6, ge=0, le=1)
    elite_share: float = Field(0.2, ge=0, le=1)
    initial_share: float = Field(0.1, gt=0, le=1)
    mutation_rate: float = Field(0.01, ge=0, le=1)
    top_share: float = Field(0.05, gt=0, le=1)
    clusters: int = Field(12, ge=1, le=100)
    max_features: int = Field(2000, ge=1)
    hotspot_minimum: int | None = Field(None, ge=1)
    hotspot_cohort: str | None = None

    @field_validator("encodings")
    @classmethod
    def _in_usual_order(cls, chosen: tuple[GeneEncoding, ...]) -> tuple[GeneEncoding, ...]:
        return tuple(encoding for encoding in GENE_ENCODINGS if encoding in chosen)

    @property
    def individuals_kept(self) -> int:
        """How many of the fittest, over all runs of one encoding, are clustered."""
        return max(self.clusters, round(self.top_share * self.runs * self.generations * self.population))
