"""A frozen model's card as a page, arranged by the items of the TRIPOD+AI reporting guideline."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from theramark.errors import listing
from theramark.models.format import FORMAT_VERSION, digest_of, to_files
from theramark.models.frozen import FrozenModel
from theramark.report.page import Report, Section, Table

BLANK = "☐ For the authors to complete"
_OUTPUTS = {
    "probability": "The probability of response.",
    "risk": "A risk score, where higher means an earlier event, and a survival curve.",
    "benefit": "A score of benefit, where higher means more to gain from the treated arm.",
}
# What only the people who ran the study can know.
_FOR_AUTHORS = {
    "1–4": "Title, abstract, background and objectives",
    "5b": "Dates of accrual and follow-up",
    "6a–c": "Setting, eligibility and treatments",
    "8b–c, 9c": "Who assessed outcomes and predictors, and blinding",
    "9a": "Why these candidate predictors",
    "10": "How the study's size was chosen",
    "12d, 23b": "Differences between centres",
    "14": "Fairness across groups of people",
    "16, 20c": "Differences between development and evaluation data",
    "17": "Ethical approval",
    "18a–f": "Funding, conflicts, protocol, registration, and sharing of data and code",
    "19": "Involvement of patients and the public",
    "20b": "Participants' characteristics",
    "25–26": "Interpretation and limitations",
    "27b–c": "The expertise that users need, and next steps",
}


def model_card(model: FrozenModel) -> Report:
    card = model.card
    known = pd.DataFrame(_known_items(model), columns=["item", "topic", "answer"]).replace({"answer": {"": BLANK}})
    blank = pd.DataFrame([(*item, BLANK) for item in _FOR_AUTHORS.items()], columns=known.columns)
    notices = [card.notice]
    if model.holds_patient_rows:
        notices.append("This model holds its training patients' data. Treat its files as patient data.")
    return Report(
        f"Model card: {card.method}, from {card.cohort}",
        card.summary or f"A {card.method} model.",
        [
            Section("Intended use", [*notices, _intended_use(model)]),
            Section("What the software knows", [Table("known", "By TRIPOD+AI item.", known)]),
            Section("What only the authors know", [Table("for_authors", "By TRIPOD+AI item.", blank)]),
        ],
        simulated=card.simulated,
    )


def _intended_use(model: FrozenModel) -> str:
    use = model.intended_use
    facts = {
        "Tumour types": listing(use.tumour_types, most=40) if use.tumour_types else "not recorded",
        "Training assays": listing(assay.name for assay in use.assays),
        "TMB unit": use.tmb_unit or "none",
    }
    return " ".join(f"{name}: {value}." for name, value in facts.items())


def _known_items(model: FrozenModel) -> Iterator[tuple[str, str, str]]:
    card, results = model.card, model.card.results
    cohort, features = results.get("cohort", {}), model.pipeline.encoder.names
    counts = {key: value for key, value in cohort.items() if type(value) is int} | {"patients": card.patients}
    yield "5a", "Source of data", f"{card.cohort}. " + _phrase(card.inputs)
    yield "8a", "Outcome", _phrase(results.get("outcomes", {}))
    yield "7, 9b, 12b", "Predictors", f"{len(features)} features, by a frozen encoder: {listing(features, most=30)}"
    yield (
        "11, 27a",
        "Missing inputs",
        (
            "A gene that was not profiled is missing, never wild type. A sample that supplies less than "
            f"{model.intended_use.min_coverage:.0%} of the inputs, by weight, is refused; smaller gaps are flagged."
        ),
    )
    yield "12a, 12c, 13", "Model building and internal validation", f"{card.method}. {_phrase(card.settings)}"
    yield "12f, 24", "Updating", f"Recalibrates {parent}." if (parent := results.get("recalibrated_from")) else "None."
    yield "15", "Output", _OUTPUTS[model.output.column]
    yield (
        "20a",
        "Flow of participants",
        _phrase(cohort["left_out"]) or "No sample was left out." if "left_out" in cohort else "",
    )
    yield "21", "Participants and events", _phrase(counts)
    yield (
        "12g, 22",
        "Specification",
        (
            f"The model's files hold every parameter. Format {FORMAT_VERSION}, made by Theramark "
            f"{card.theramark_version}; SHA-256 {digest_of(to_files(model))}."
        ),
    )
    yield (
        "12e, 23a",
        "Performance",
        _phrase({key: results[key] for key in ("validation", "heterogeneity") if key in results}),
    )
    for name, baseline in results.get("baselines", {}).items():
        yield "23a", f"Against {name}", _phrase({key: value for key, value in baseline.items() if key != "name"})


def _phrase(value: Any) -> str:
    """JSON values as running text."""
    if isinstance(value, Mapping):
        if {"estimate", "low", "high"} <= value.keys():
            return f"{value['estimate']:.3f} (95% CI {value['low']:.3f} to {value['high']:.3f})"
        return "; ".join(f"{key}: {text}" for key, item in value.items() if (text := _phrase(item)))
    if isinstance(value, list):
        return ", ".join(map(_phrase, value[:12])) + (" …" if len(value) > 12 else "")
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
