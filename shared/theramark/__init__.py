"""Find, validate and serve predictors of cancer-therapy response from tumour genomics."""

__version__ = "0.1.0"
