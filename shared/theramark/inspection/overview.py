"""A cohort in numbers."""

from collections import Counter
from typing import Any

import numpy as np

from theramark.cohort import Cohort
from theramark.encoding.genes import GeneEncoder

_TOP_GENES = 20
_OUTCOMES = {
    "response": ("responders", "non_responders"),
    "event": ("events", "censored"),
    "arm": ("treated", "control"),
}


def overview(cohort: Cohort) -> dict[str, Any]:
    """Counts as JSON values. A gene's frequency is among the samples profiled for it."""
    summary: dict[str, Any] = {
        "name": cohort.info.name,
        "simulated": cohort.info.simulated,
        "patients": len(set(cohort.patient_ids)),
        "samples": len(cohort),
        "left_out": cohort.info.flow,
        "sequenced": int(cohort.profiled.sum()),
        "variants": cohort.variants.num_rows,
        "assays": dict(Counter(cohort.assays[index].name for index in cohort.assay_index[cohort.profiled])),
    }
    for column, (ones, zeros) in _OUTCOMES.items():
        if (values := cohort.columns.get(column)) is not None:
            summary[column] = {
                ones: int((values == 1).sum()),
                zeros: int((values == 0).sum()),
                "other": int(np.isnan(values).sum()),
            }
    if cohort.profiled.any():
        encoder = GeneEncoder.fit(cohort)
        features = encoder.transform(cohort)
        altered, profiled = (features.values == 1).sum(axis=0), features.known.sum(axis=0)
        summary["most_altered"] = [
            {"gene": encoder.names[column], "altered": int(altered[column]), "profiled": int(profiled[column])}
            for column in np.argsort(-altered, kind="stable")[:_TOP_GENES]
        ]
    return summary | {"notes": cohort.info.notes}
