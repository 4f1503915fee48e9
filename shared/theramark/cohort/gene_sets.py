"""Named lists of genes."""

from pathlib import Path

from theramark.cohort.genes import current_symbol
from theramark.cohort.panels import read_panel
from theramark.cohort.text import read_lines
from theramark.errors import InputError


def read_gene_sets(path: str | Path) -> dict[str, list[str]]:
    """The sets of a GMT file, or any other gene list as one set named after its file. Symbols are current."""
    path = Path(path)
    if ".gmt" not in (suffix.lower() for suffix in path.suffixes):
        return {path.name.split(".")[0]: sorted(read_panel(path).genes)}
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        name, *cells = (cell.strip() for cell in line.split("\t"))
        genes = sorted({current_symbol(gene) for gene in cells[1:] if gene})
        if not cells:
            raise InputError(f"{path.name}, line {number}: a GMT line is a name, a description and genes, with tabs.")
        if genes and sets.setdefault(name, genes) != genes:
            raise InputError(f"{path.name}, line {number}: a different set is already named {name!r}. Rename one.")
    if not sets:
        raise InputError(f"{path.name}: the file holds no gene set.")
    return sets
