"""The Search service."""

from theramark_services.runtime.analysis import Analysis

SEARCH = Analysis(
    name="search",
    function="theramark.search:search",
    settings="theramark.search:SearchSettings",
    service="search",
    rpc="StartSearch",
    cohort_settings=("hotspot_cohort",),
)
