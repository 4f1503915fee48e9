"""Survival models: how long a patient's response will last."""

from theramark.survival.analysis import survival
from theramark.survival.settings import SurvivalSettings

__all__ = ["SurvivalSettings", "survival"]
