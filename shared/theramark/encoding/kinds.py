"""The module that defines each kind of part in this package (see `theramark.parts`)."""

MODULES = {
    "combined": "base",
    "selected": "base",
    "genes": "genes",
    "drivers": "drivers",
    "pathways": "pathways",
    "tmb": "tmb",
    "spectrum": "spectrum",
    "allele_fractions": "allele_fractions",
    "exome": "exome",
    "covariates": "covariates",
    "clinical": "clinical",
    "expression": "expression",
    "signatures": "expression",
    "immune": "immune",
    "immunophenoscore": "immunophenoscore",
    "deconvolution": "deconvolution",
    "marker_mean": "immune_markers",
    "marker_genes": "immune_markers",
}
