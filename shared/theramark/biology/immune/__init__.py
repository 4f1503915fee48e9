"""The tumours' immune context, and how it differs between a model's predicted groups."""

from theramark.biology.immune.analysis import immune
from theramark.biology.immune.inputs import load_immune_input
from theramark.biology.immune.settings import ImmuneSettings

__all__ = ["ImmuneSettings", "immune", "load_immune_input"]
