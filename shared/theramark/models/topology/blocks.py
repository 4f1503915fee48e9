"""Synthetic blocks: the patients who share a subgroup with someone, counted with repeats."""

import numpy as np

from theramark.arrays import Array, Floats


def borrowed_block(curve: Floats, curves: Floats, blocks: Array) -> Array:
    """For a patient outside a cover: how often each patient shares a block with the one whose curve is nearest.

    `curves` has shape (patients, cells), and `blocks` (blocks, patients) holds 1 for a member.
    """
    gaps = curves - curve
    nearest = np.einsum("ij,ij->i", gaps, gaps).argmin()
    counts: Array = blocks[blocks[:, nearest] > 0].sum(axis=0, dtype=np.uint8)
    return counts
