"""The Statistics service."""

from theramark_services.runtime.analysis import Analysis

EVALUATE = Analysis(
    name="evaluate",
    function="theramark.validation.evaluate:evaluate",
    settings="theramark.validation.evaluate:EvaluateSettings",
    service="statistics",
    rpc="StartEvaluation",
)
COMPARE = Analysis(
    name="compare",
    function="theramark.validation.compare:compare",
    settings="theramark.validation.compare:CompareSettings",
    service="statistics",
    rpc="StartComparison",
)


def _trial_analysis(name: str, function: str) -> Analysis:
    title = name.capitalize()
    return Analysis(
        name=name,
        function=f"theramark.trials:{function}",
        settings=f"theramark.trials:{title}Settings",
        service="statistics",
        rpc=f"Start{title}Statistics",
    )


ARMS = _trial_analysis("arms", "compare_arms")
GENES = _trial_analysis("genes", "screen_genes")
GROUPS = _trial_analysis("groups", "compare_groups")
MARKER = _trial_analysis("marker", "examine_marker")
SCORE = _trial_analysis("score", "assess_score")
