"""`theramark search`, for the library, the CLI and the Search service alike."""

from dataclasses import replace

from theramark.analysis import CohortRef, Context, Result
from theramark.analysis.result import conclude
from theramark.encoding.hotspots import find_hotspots
from theramark.errors import InputError
from theramark.search.description import describe
from theramark.search.learner import SearchLearner
from theramark.search.report import sections
from theramark.search.settings import SearchSettings
from theramark.validation.response import validate_response


def search(cohort: CohortRef, settings: SearchSettings | None = None, context: Context | None = None) -> Result:
    """Find signatures of response, with the whole search repeated inside each validation fold."""
    settings, context = settings or SearchSettings(), context or Context()
    patients = context.open(cohort)
    if not patients.profiled.any():
        raise InputError("A search needs variants. Add 'cbioportal' or [mutations] to the cohort file.")
    hotspots = None
    if settings.hotspot_cohort:
        reference = context.open(settings.hotspot_cohort)
        if not reference.variants["residue"].to_numpy().any():
            raise InputError("The hotspot_cohort has no variant with a protein change, so it can name no hotspot.")
        hotspots = find_hotspots(reference, settings.hotspot_minimum)
        hashes = {f"hotspot_cohort: {name}": digest for name, digest in reference.info.inputs.items()}
        patients = replace(patients, info=patients.info.model_copy(update={"inputs": patients.info.inputs | hashes}))
    validated = validate_response(
        SearchLearner(settings, hotspots),
        patients.keep(patients.profiled, "not sequenced"),
        settings,
        context,
        method="genetic signature search",
        subject="The genetic signature",
    )
    result, found = validated.result, describe(validated)
    result.summary |= found
    assert result.model is not None
    result.model.card.results |= {key: found[key] for key in ("signatures", "core_genes")}
    result.report.sections += sections(validated.final.details, found, settings)
    return conclude(result, "search", validated.training, settings, context)
