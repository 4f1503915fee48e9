"""Published signatures of benefit from immunotherapy, to stand beside the trial's own scores."""

from collections.abc import Mapping, Sequence

from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.encoding.expression import SignatureEncoder
from theramark.errors import InputError

# Motzer 2020, McDermott 2018 and Ayers 2017.
PUBLISHED = {
    "JAVELIN Immuno": (
        "CD2", "CD244", "CD247", "CD3E", "CD3G", "CD6", "CD8B", "CD96", "CCL5", "CST7", "EOMES", "GFI1", "GPR18",
        "GRAP2", "IL7R", "ITK", "KCNA3", "KLRD1", "NLRC3", "PRF1", "PSTPIP1", "SH2D1A", "SIT1", "THEMIS", "TRAT1",
        "XCL2",
    ),
    "Teff": ("CD274", "CD8A", "EOMES", "IFNG", "PRF1"),
    "Tumour inflammation": (
        "CCL5", "CD27", "CD274", "CD276", "CD8A", "CMKLR1", "CXCL9", "CXCR6", "HLA-DQA1", "HLA-DRB1", "HLA-E", "IDO1",
        "LAG3", "NKG7", "PDCD1LG2", "PSMB10", "STAT1", "TIGIT",
    ),
}  # fmt: skip
_ALSO_MEDIAN = "JAVELIN Immuno"


def signature_scores(cohort: Cohort, further: Mapping[str, Sequence[str]]) -> tuple[dict[str, Floats], dict[str, str]]:
    """Each signature's mean z-score, and what was left out and why. JAVELIN Immuno is also given as a median."""
    try:
        encoder = SignatureEncoder.fit(cohort, {**PUBLISHED, **further})
    except InputError as error:
        if further:
            raise
        return {}, {"Every signature": str(error).rstrip(".")}
    columns = dict(zip(encoder.names, encoder.transform(cohort).values.T, strict=True))
    scores = {f"{name} (mean)": columns[f"{name}_mean"] for name in encoder.members}
    if _ALSO_MEDIAN in encoder.members:
        scores[f"{_ALSO_MEDIAN} (median)"] = columns[f"{_ALSO_MEDIAN}_median"]
    return dict(sorted(scores.items())), encoder.left_out
