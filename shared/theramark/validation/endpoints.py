"""Judge a model on the outcome that it was trained on, or say that it was not."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from theramark.cohort import Cohort
from theramark.cohort.spec import DAYS_IN, CohortSpec
from theramark.errors import InputError
from theramark.models.frozen import FrozenModel
from theramark.models.survival_output import unit_ratio

# The key, in a survival model's results, of the time that its curves start from, in its own unit.
LANDMARK = "landmark"
# Progression is first, since its columns often name death too.
_KINDS = {
    "progression": {"pfs", "ttp", "progression", "progressed"},
    "overall survival": {"os", "overall", "death", "dead", "died", "deceased", "vital"},
}
# A landmark of 3 months may fairly be written as 90 days, or as 13 weeks.
_SAME_LANDMARK = 0.05


def landmark_of(cohort: Cohort, unit: str) -> float:
    """The time, in `unit`, that the cohort's times count from; zero with no landmark."""
    spec = cohort.info.spec
    if not (spec and spec.landmark and spec.survival):
        return 0.0
    # It is written in the unit of the file's [survival], which `with_endpoint` moves among the endpoints.
    return spec.landmark * unit_ratio(spec.endpoints.get("survival", spec.survival).unit, unit)


def on_trained_outcome(models: Mapping[str, FrozenModel], cohort: Cohort, override: bool) -> tuple[Cohort, str]:
    """The cohort on the first model's endpoint if it has it, and the sentences to add to a verdict.

    A model of another kind of endpoint, or from another landmark, is refused unless `override`.
    """
    first = next(iter(models.values()))
    chosen, said = _with_endpoint_of(first, cohort), []
    for version, model in models.items():
        if chosen.info.spec and model.output.column == "probability":
            said += _other_response(version, model, chosen.info.spec)
        elif chosen.info.spec and model.output.column == "risk":
            said += _other_endpoint(version, model, chosen.info.spec, chosen is not cohort, override)
            said += _other_landmark(version, model, cohort, override)
    # Those who missed the landmark trained nothing, and would otherwise pass for new patients.
    if first.output.column == "risk" and (known := ~np.isnan(chosen.columns.get("time", np.empty(0)))).any():
        chosen = chosen.keep(known, "survival not known")
    return chosen, "".join(f" {sentence}" for sentence in said)


def _trained(model: FrozenModel, outcome: str) -> dict[str, Any]:
    """Empty for a published model, whose card holds no cohort file."""
    declared: dict[str, Any] = model.card.results.get("outcomes", {}).get(outcome, {})
    return declared


def _kind(*names: str | None) -> str | None:
    """What the first telling name says that an endpoint is."""
    for name in filter(None, names):
        for kind, words in _KINDS.items():
            if words.intersection(re.findall("[a-z]+", name.casefold())):
                return kind
    return None


def _trained_kind(model: FrozenModel) -> str | None:
    trained = _trained(model, "survival")
    return _kind(trained.get("time"), trained.get("status"), model.card.settings.get("endpoint"))


def _with_endpoint_of(model: FrozenModel, cohort: Cohort) -> Cohort:
    spec, trained = cohort.info.spec, _trained(model, "survival")
    if not (spec and trained and model.output.column == "risk"):
        return cohort
    declared = {"": spec.survival} if spec.survival else {}
    declared |= {name: each for name, each in spec.endpoints.items() if f"time:{name}" in cohort.columns}
    kind = _trained_kind(model)
    matching = [name for name, each in declared.items() if (each.time, each.status) == _columns(trained)]
    matching += [name for name, each in declared.items() if kind and _kind(each.time, each.status, name) == kind]
    return cohort.with_endpoint(matching[0]) if matching and matching[0] else cohort


def _columns(trained: dict[str, Any]) -> tuple[str, str]:
    return trained["time"], trained["status"]


def _other_endpoint(version: str, model: FrozenModel, spec: CohortSpec, switched: bool, override: bool) -> list[str]:
    trained, here = _trained(model, "survival"), spec.survival
    if not (trained and here):
        return []
    if (here.time, here.status) == _columns(trained):
        return [f"{version} is judged on its own endpoint, {here.time}, and not on [survival]."] if switched else []
    kind, other = _trained_kind(model), _kind(here.time, here.status)
    if kind and other and kind != other:
        problem = f"{version} predicts {kind} ({trained['time']}), but this cohort's endpoint is {other} ({here.time})."
        return _refused(problem, f"Declare {kind} under [survival] or [endpoints]", override)
    caution = "" if kind and other else " Check that these are the same endpoint."
    return [
        f"{version} was trained on {' and '.join(_columns(trained))}, and is judged on {here.time} and "
        f"{here.status}.{caution}"
    ]


def _other_landmark(version: str, model: FrozenModel, cohort: Cohort, override: bool) -> list[str]:
    unit = _trained(model, "survival").get("unit")
    if unit not in DAYS_IN:
        return []
    trained, here = model.card.results.get(LANDMARK, 0.0), landmark_of(cohort, unit)
    if abs(here - trained) <= _SAME_LANDMARK * trained:
        return [counted_from(here, unit)] if here else []
    problem = f"{version} counts time from {trained:.3g} {unit}, but this cohort counts it from {here:.3g} {unit}."
    return _refused(problem, "Give the cohort file the model's 'landmark'", override)


def counted_from(landmark: float, unit: str) -> str:
    return f"Times count from the landmark at {landmark:.3g} {unit}, for patients who passed it."


def _other_response(version: str, model: FrozenModel, spec: CohortSpec) -> list[str]:
    trained = _trained(model, "response")
    if not (trained and spec.response):
        return []
    first, second = _response_words(trained), _response_words(spec.response.model_dump(mode="json"))
    return [] if first == second else [f"{version} was trained on {first}, and is judged on {second}."]


def _response_words(declared: dict[str, Any]) -> str:
    if declared.get("rule") == "durable_benefit":
        return f"durable benefit at {declared['months']:g} months"
    if declared.get("rule") == "recist":
        return "RECIST response"
    return f"{declared['column']} = {' or '.join(sorted(map(str, declared['responder'])))}"


def _refused(problem: str, remedy: str, override: bool) -> list[str]:
    if not override:
        raise InputError(f"{problem} {remedy}, or give --override to judge it all the same.")
    return [f"{problem} Its ranking may carry over, but its chances and times do not."]
