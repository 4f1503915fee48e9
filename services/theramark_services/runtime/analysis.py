"""An analysis as the CLI, the client and its service all know it. Declaring one imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from theramark.analysis import AnalysisSettings, CohortRef, Context, Result


@dataclass(frozen=True)
class Analysis:
    """`function` and `settings` are `module:name`. `rpc` belongs to `service`, whose proto has the same name.

    The RPC's request has `cohort_id`, `request_id`, and `settings` with the settings class's fields.
    `cohort_settings` are those of them that refer to another cohort: a path locally, an ID on a server.
    Without `needs_cohort`, the request has no `cohort_id` and the function no cohort.
    """

    name: str
    function: str
    settings: str
    service: str
    rpc: str
    cohort_settings: tuple[str, ...] = ()
    needs_cohort: bool = True

    def parse(self, values: Mapping[str, Any]) -> "AnalysisSettings":
        parsed: AnalysisSettings = resolve_name(self.settings).parse(values)
        return parsed

    def run(self, cohort: "CohortRef | None", settings: "AnalysisSettings", context: "Context") -> "Result":
        result: Result = resolve_name(self.function)(*([cohort] if self.needs_cohort else []), settings, context)
        return result
