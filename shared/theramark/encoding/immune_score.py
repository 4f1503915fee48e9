"""What the immune scores have in common."""

from abc import abstractmethod
from collections.abc import Sequence

from theramark.arrays import Floats
from theramark.encoding.abundance import Abundance
from theramark.errors import NotEstimableError, listing
from theramark.parts import Part


class ImmuneScore(Part):
    """A formula over fixed genes. It learns nothing from a cohort but which of those genes the matrix has."""

    genes: list[str]

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def scores(self, abundance: Abundance) -> Floats:
        """Shape (samples, names), with NaN for a sample that lacks too many of the genes."""


def require_genes(abundance: Abundance, genes: Sequence[str], share: float, whose: str = "its") -> list[str]:
    """Those of the genes that the matrix measures, which must be at least `share` of them."""
    absent = abundance.absent(genes)
    if (found := len(genes) - len(absent)) < share * len(genes):
        raise NotEstimableError(
            f"the matrix has {found} of {whose} {len(genes)} genes, and {share:.0%} are needed "
            f"(it lacks {listing(absent, 5)})"
        )
    return [gene for gene in genes if gene not in absent]
