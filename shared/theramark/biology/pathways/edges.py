"""Edge lists as their publishers and users write them."""

import re
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from theramark.cohort.tables import read_table
from theramark.cohort.values import map_distinct, number
from theramark.errors import InputError, LimitError
from theramark.settings import Settings

MOST_EDGES = 2_000_000
# Headers of an edge's two ends, without case or punctuation. Symbols come first, since some files also hold IDs.
_ENDS = (
    ("sourcegenesymbol", "targetgenesymbol"), ("preferrednamea", "preferrednameb"),
    ("officialsymbolinteractora", "officialsymbolinteractorb"), ("source", "target"), ("from", "to"), ("a", "b"),
    ("gene1", "gene2"), ("genea", "geneb"), ("node1", "node2"), ("protein1", "protein2"),
    ("interactora", "interactorb"), ("tf", "target"),
)  # fmt: skip
_SIGN_HEADERS = {"sign", "isstimulation", "isinhibition"}
_MOST_RELATIONS = 20


class Network(Settings):
    """Edge i joins the genes `sources[i]` and `targets[i]`; in a `directed` network the first acts on the second."""

    name: str = "network"
    sources: list[str] = Field(min_length=1, max_length=MOST_EDGES, repr=False)
    targets: list[str] = Field(min_length=1, max_length=MOST_EDGES, repr=False)
    directed: bool = False

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.sources) != len(self.targets):
            raise ValueError("there must be as many sources as targets")
        return self


def read_network(path: str | Path, directed: bool = False) -> Network:
    """Read an edge list or a SIF file, with or without a header. One with a column of signs is directed."""
    path = Path(path)
    table = read_table(path, expect=("source", "target", "from"))
    if table.num_rows > MOST_EDGES:
        raise LimitError(f"{path.name}: the limit is {MOST_EDGES:,} edges. Keep only the confident ones.")
    rows = _with_first_row(table)
    if len(rows) < 2:
        raise InputError(f"{path.name}: an edge list needs two columns of gene symbols.")
    keys = [re.sub(r"[\W_]", "", column[0].as_py() or "").casefold() for column in rows]
    named = next(((keys.index(a), keys.index(b)) for a, b in _ENDS if a in keys and b in keys), None)
    ends = named or ((0, 2) if len(rows) > 2 and _is_relation(rows[1]) else (0, 1))
    first = [rows[end][0].as_py() for end in ends]
    # A heading never comes again as a gene, and one that we do not know is not written in capitals as symbols are.
    recurs = any(pc.index(rows[end][1:], cell).as_py() >= 0 for cell in first for end in ends)
    has_header = int(not recurs and (named is not None or not all(cell.isupper() for cell in first)))
    edges = pa.table([rows[end][has_header:] for end in ends], ["source", "target"])
    for end, column in zip(ends, edges.columns, strict=True):
        if column.null_count:
            row = pc.index(column.is_null(), True).as_py() + 1
            raise InputError(
                f"{path.name}, data row {row}: column {end + 1} names no gene. Complete or remove the row."
            )
    if not edges.num_rows:
        raise InputError(f"{path.name}: the table has a header but no edges.")
    signed = bool(_SIGN_HEADERS.intersection(keys)) or any(
        _is_signs(column[has_header:]) for index, column in enumerate(rows) if index not in ends
    )
    return Network(
        name=path.name, sources=edges[0].to_pylist(), targets=edges[1].to_pylist(), directed=directed or signed
    )


def _with_first_row(table: pa.Table) -> list[pa.Array]:
    """Each column with its heading on top, since that may be an edge. Cells separated by spaces are split."""
    columns = [pa.concat_arrays([pa.array([name]), *table[name].chunks]) for name in table.column_names]
    if len(columns) > 1:
        return columns
    cells = pc.utf8_split_whitespace(columns[0])
    return [pc.list_element(cells, index) for index in range(pc.min(pc.list_value_length(cells)).as_py())]


def _is_relation(column: pa.Array) -> bool:
    """Whether a column holds kinds of interaction, as the middle one of a SIF file does, and not genes."""
    kinds = column[1:].drop_null().unique()
    return _is_signs(column) or (
        len(kinds) <= _MOST_RELATIONS and all(kind.islower() or _sign(kind) for kind in kinds.to_pylist())
    )


def _is_signs(column: pa.Array) -> bool:
    """A few stray cells are allowed. A column of ones alone may be weights, so some sign must be negative."""
    if pc.count_distinct(column).as_py() > _MOST_RELATIONS:
        return False
    signs = map_distinct(column, _sign, int)
    return bool((signs < 0).any() and np.mean(signs != 0) > 0.5)


def _sign(cell: str | None) -> int:
    """1 or −1, or 0 for anything else."""
    text = (cell or "").casefold()
    if text in ("-", "−") or text.startswith(("inhibit", "repress")) or number(text) == -1:
        return -1
    return int(text == "+" or text.startswith(("activat", "stimulat")) or number(text) == 1)
