"""Find, validate and serve predictors of cancer-therapy response from tumour genomics."""

from theramark.kernel_cache import ensure_kernel_cache

__version__ = "0.1.0"

ensure_kernel_cache()
