"""A cohort in numbers."""

from collections import Counter
from typing import Any

import numpy as np

from theramark.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.encoding.tmb import describe_tmb, has_tmb
from theramark.inspection.landscape import GROUPS, Landscape
from theramark.inspection.quality import missingness

TOP_GENES, _TOP_OF_A_KIND = 20, 10
OUTCOMES = {
    "response": ("responders", "non_responders"),
    "event": ("events", "censored"),
    "arm": ("treated", "control"),
}


def overview(cohort: Cohort) -> dict[str, Any]:
    """Counts as JSON values. Outcomes and genes count each patient once."""
    info = cohort.info
    short = cohort.variants["effect"].to_numpy() >= Effect.SPLICE
    summary: dict[str, Any] = {
        "name": info.name,
        "simulated": info.simulated,
        "patients": len(set(cohort.patient_ids)),
        "samples": len(cohort),
        "left_out": info.flow,
        "sequenced": int(cohort.profiled.sum()),
        "with_variants": len(cohort.variants["sample"].filter(short).unique()),
        "with_any_alteration": len(cohort.variants["sample"].unique()),
        "variants": cohort.variants.num_rows,
        "variants_left_out": info.variants_left_out,
        "assays": dict(Counter(cohort.assays[index].name for index in cohort.assay_index[cohort.profiled])),
    }
    for column, (ones, zeros) in OUTCOMES.items():
        if (values := cohort.columns.get(column)) is not None:
            known = ~np.isnan(values)
            by_patient = Counter(dict(zip(cohort.patient_ids[known], values[known].tolist(), strict=True)).values())
            summary[column] = {
                ones: by_patient[1],
                zeros: by_patient[0],
                "other": summary["patients"] - by_patient.total(),
            }
    if "response_group" in cohort.columns:
        groups = dict(zip(cohort.patient_ids, cohort.columns["response_group"], strict=True))
        summary["response_groups"] = dict(Counter(groups.values()).most_common())
        summary["window_sensitivity"] = info.window_sensitivity
    if has_tmb(cohort):
        summary["tmb"] = describe_tmb(cohort)
    if cohort.profiled.any():
        landscape = Landscape.of(cohort)
        summary["most_altered"] = landscape.top("altered", TOP_GENES)
        summary["top"] = {group: landscape.top(group, _TOP_OF_A_KIND) for group in GROUPS if group != "altered"}
    return summary | {"missing": missingness(cohort), "notes": info.notes}


def flow(summary: dict[str, Any]) -> list[tuple[str, int]]:
    """From the samples in the files to the patients of each outcome."""
    steps = [
        ("Samples in the files", summary["samples"] + sum(summary["left_out"].values())),
        *((f"Left out: {reason}", count) for reason, count in summary["left_out"].items()),
        ("Samples kept", summary["samples"]),
        ("Patients", summary["patients"]),
    ]
    if summary["assays"]:
        steps += [(f"Samples on {name}", count) for name, count in summary["assays"].items()]
        steps += [
            ("Samples not sequenced", summary["samples"] - summary["sequenced"]),
            ("Samples with a short variant", summary["with_variants"]),
        ]
    for column, title in (("response", "Response"), ("event", "Survival"), ("arm", "Arm")):
        counts = summary.get("response_groups" if column == "response" and "response_groups" in summary else column, {})
        names = {"other": "left out, with no usable value"}
        steps += [(f"{title}: {names.get(name, name.replace('_', '-'))}", count) for name, count in counts.items()]
    return steps
