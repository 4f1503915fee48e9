"""Users' files in, one `Cohort` out."""

from theramark.cohort.cohort import Cohort
from theramark.cohort.load import load_cohort

__all__ = ["Cohort", "load_cohort"]
