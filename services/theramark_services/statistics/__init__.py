"""The Statistics service."""

from theramark_services.runtime.analysis import Analysis

EVALUATE = Analysis(
    name="evaluate",
    function="theramark.validation.evaluate:evaluate",
    settings="theramark.validation.evaluate:EvaluateSettings",
    service="statistics",
    rpc="StartEvaluation",
)
