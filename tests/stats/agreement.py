import numpy as np
from pydantic import BaseModel


def agrees(ours, theirs, tolerance=1e-6):
    """Equal to six digits. An estimate is compared as estimate, low, high and, if it has one, p."""
    if isinstance(ours, BaseModel):
        ours = [getattr(ours, name) for name in ("estimate", "low", "high", "p") if hasattr(ours, name)]
    ours, theirs = np.array(ours, dtype=float), np.array(theirs, dtype=float)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-10, strict=True)
