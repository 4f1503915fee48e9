"""The Survival service."""

from theramark_services.runtime.analysis import Analysis

SURVIVAL = Analysis(
    name="survival",
    function="theramark.survival:survival",
    settings="theramark.survival:SurvivalSettings",
    service="survival",
    rpc="StartSurvival",
)
