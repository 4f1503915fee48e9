"""An analysis as the CLI, the client and its service all know it. Declaring one imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from theramark.analysis import AnalysisSettings, CohortRef, Context, Result
    from theramark_services.runtime.jobs import Job
    from theramark_services.runtime.state import State

# By service and name. A stored job selects among these, so neither a client nor the database can name other code.
DECLARED: dict[tuple[str, str], "Analysis"] = {}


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

    def __post_init__(self) -> None:
        DECLARED[self.service, self.name] = self

    def parse(self, values: Mapping[str, Any]) -> "AnalysisSettings":
        parsed: AnalysisSettings = resolve_name(self.settings).parse(values)
        return parsed

    def run(self, cohort: "CohortRef | None", settings: "AnalysisSettings", context: "Context") -> "Result":
        result: Result = resolve_name(self.function)(*([cohort] if self.needs_cohort else []), settings, context)
        return result

    def perform(self, job: "Job", context: "Context", state: "State") -> dict[str, Any]:
        """Run as a server's job: store the files, and return the summary."""
        result = self.run(job.cohort_id, self.parse(job.settings), context)
        state.artefacts.write(job.folder, result.files())
        return result.summary
