"""What every analysis shares: its settings, its surroundings and its result."""

from theramark.analysis.context import AnalysisSettings, CohortRef, Context
from theramark.analysis.result import Result

__all__ = ["AnalysisSettings", "CohortRef", "Context", "Result"]
