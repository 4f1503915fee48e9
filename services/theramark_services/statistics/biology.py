"""The Statistics service's two analyses of biology."""

from theramark_services.runtime.analysis import Analysis

PATHWAYS = Analysis(
    name="pathways",
    function="theramark.biology.pathways:pathways",
    settings="theramark.biology.pathways:PathwaySettings",
    service="statistics",
    rpc="StartPathways",
    needs_cohort=False,
)
IMMUNE = Analysis(
    name="immune",
    function="theramark.biology.immune:immune",
    settings="theramark.biology.immune:ImmuneSettings",
    service="statistics",
    rpc="StartImmune",
)
