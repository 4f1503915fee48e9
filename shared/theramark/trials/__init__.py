"""The `theramark stats` analyses: one cohort's trial and biomarker statistics, with a report."""

from theramark.trials.arms import compare_arms
from theramark.trials.genes import screen_genes
from theramark.trials.groups import compare_groups
from theramark.trials.marker import examine_marker
from theramark.trials.score import assess_score
from theramark.trials.settings import ArmsSettings, GenesSettings, GroupsSettings, MarkerSettings, ScoreSettings

__all__ = [
    "ArmsSettings",
    "GenesSettings",
    "GroupsSettings",
    "MarkerSettings",
    "ScoreSettings",
    "assess_score",
    "compare_arms",
    "compare_groups",
    "examine_marker",
    "screen_genes",
]
