"""The module that defines each kind of part in this package (see `theramark.parts`)."""

MODULES = {"combined": "base", "genes": "genes", "tmb": "tmb", "covariates": "covariates"}
