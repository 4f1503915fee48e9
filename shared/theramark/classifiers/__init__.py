"""Classifiers of response: `auto`, the random forest, the neural network and penalised logistic regression."""

from theramark.classifiers.analysis import classify
from theramark.classifiers.settings import ClassifySettings

__all__ = ["ClassifySettings", "classify"]
