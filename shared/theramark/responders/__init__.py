"""Who gains from the treated arm of a two-arm trial, by the geometry of tumour expression."""

from theramark.responders.analysis import responders
from theramark.responders.settings import ResponderSettings

__all__ = ["ResponderSettings", "responders"]
