"""Expression matrices, whichever way round they were saved."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa

from theramark.arrays import Floats
from theramark.cohort.genes import current_symbol
from theramark.cohort.tables import read_table
from theramark.cohort.values import numbers
from theramark.errors import InputError


def read_expression(path: Path, sheet: str | None, known_ids: Collection[str]) -> tuple[list[str], list[str], Floats]:
    """Sample IDs, genes, and values of shape (samples, genes). Rows that share a symbol are averaged."""
    table = read_table(path, sheet=sheet)
    table = table.filter(table[0].is_valid())
    across, down = table.column_names[1:], table[0].to_pylist()
    if not across or not down:
        raise InputError(f"{path.name}: the matrix has no values.")
    cells = pa.chunked_array([chunk for column in table.columns[1:] for chunk in column.chunks], pa.string())
    values = numbers(cells, path.name).reshape(len(across), len(down))
    if len(set(down).intersection(known_ids)) > len(set(across).intersection(known_ids)):
        across, down, values = down, across, values.T
    genes, gene_of = np.unique([current_symbol(symbol) for symbol in down], return_inverse=True)
    sums = np.zeros((len(genes), len(across)))
    np.add.at(sums, gene_of, values.T)
    return across, genes.tolist(), (sums / np.bincount(gene_of)[:, None]).T
