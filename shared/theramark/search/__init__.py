"""Genetic search for signatures of response: sets of altered genes, scored by naive Bayes."""

from theramark.search.analysis import search
from theramark.search.settings import SearchSettings

__all__ = ["SearchSettings", "search"]
