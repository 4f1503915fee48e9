"""The settings of each `theramark stats` analysis. `docs/statistics.md` describes them."""

from pydantic import Field

from theramark.analysis import AnalysisSettings
from theramark.encoding.genes import GeneEncoding
from theramark.stats.combinations import MOST_FEATURES
from theramark.stats.cox_kernel import Ties
from theramark.stats.fisher import ZeroCellP
from theramark.stats.interaction_permutation import MOST_DRAWS
from theramark.stats.performance import PerformanceSettings
from theramark.stats.rmst import Jackknife


class TrialSettings(AnalysisSettings):
    """These analyses make no model, so there is nothing to name."""

    name: None = None
    endpoint: str | None = None


class SurvivalSettings(TrialSettings):
    tau: float | None = Field(None, gt=0)
    adjust: tuple[str, ...] = ()
    strata: tuple[str, ...] = ()
    ties: Ties = "efron"
    jackknife: Jackknife = "exact"


class ComparisonSettings(SurvivalSettings):
    robust: bool = False


class ArmsSettings(ComparisonSettings):
    subgroups: tuple[str, ...] = ()


class GroupsSettings(ComparisonSettings):
    by: str | None = None


class MarkerSettings(SurvivalSettings):
    marker: str = "tmb"
    cuts: tuple[float, ...] = Field((), max_length=20)
    unadjusted: bool = False
    permutations: int = Field(20_000, ge=0, le=MOST_DRAWS)


class GenesSettings(TrialSettings):
    encoding: GeneEncoding = "binary"
    size: int = Field(3, ge=1, le=3)
    min_margin: int = Field(5, ge=1)
    min_carriers: int = Field(10, ge=2)
    max_features: int = Field(1000, ge=2, le=MOST_FEATURES[3])
    keep: int = Field(1000, ge=1, le=100_000)
    zero_cell_p: ZeroCellP = "exact"
    ties: Ties = "efron"


class ScoreSettings(TrialSettings, PerformanceSettings):
    score: str = "tmb"
    against: str | None = None
    risk: bool = False
    subgroups: tuple[str, ...] = ()
