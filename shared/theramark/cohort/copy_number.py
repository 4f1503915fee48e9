"""Amplifications and deep deletions from a gene × sample matrix of discrete calls."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from theramark.cohort.genes import current_symbol
from theramark.cohort.maf import Calls, calls_from
from theramark.cohort.tables import column_key, read_table
from theramark.cohort.values import numbers
from theramark.errors import InputError

_ANNOTATIONS = {"hugo_symbol", "entrez_gene_id", "cytoband", "locus_id"}
# GISTIC's scale, on which cBioPortal also reads -1.5 as a deep deletion.
_AMPLIFIED, _DELETED = 2, -1.5


def read_copy_number(path: Path) -> tuple[Calls, dict[str, frozenset[str]]]:
    """The calls, and for each sample the genes that have no call."""
    table = read_table(path, expect=["Hugo_Symbol"])
    table = table.filter(table[0].is_valid())
    samples = [name for name in table.column_names[1:] if column_key(name) not in _ANNOTATIONS]
    if not samples:
        raise InputError(f"{path.name}: there is no sample column.")
    cells = pa.chunked_array([chunk for name in samples for chunk in table[name].chunks], pa.string())
    levels = numbers(cells, path.name).reshape(len(samples), table.num_rows)
    genes, row_gene = np.unique([current_symbol(symbol) for symbol in table[0].to_pylist()], return_inverse=True)
    # Rows that share a symbol are one gene: it has every call of theirs, and a gap only where all do.
    called = np.zeros((len(samples), len(genes)), dtype=bool)
    np.logical_or.at(called.T, row_gene, ~np.isnan(levels.T))
    sample, row = np.nonzero((levels >= _AMPLIFIED) | (levels <= _DELETED))
    calls = pa.table(
        {
            "sample": pa.array(samples).take(sample),
            "gene": pa.array(genes[row_gene[row]], pa.string()),
            "effect": pa.array(np.where(levels[sample, row] > 0, "amplification", "deletion"), pa.string()),
        }
    )
    gaps = {name: frozenset(genes[~called[index]].tolist()) for index, name in enumerate(samples)}
    return Calls(path.name, calls_from(calls, path.name).variants, samples), gaps
