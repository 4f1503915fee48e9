"""Published models that every registry holds, by name."""

from theramark.models.loris import loris

BUILT_IN = {"loris": loris}
