"""Variants from a MAF, or from any table whose columns are mapped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from theramark.cohort.tables import column_key, find_column, read_table
from theramark.cohort.values import is_missing, map_distinct
from theramark.cohort.variants import HEADERS, normalise_variants
from theramark.errors import InputError, suggestion


@dataclass
class Calls:
    """One source's variants, with sample IDs in `sample`.

    `samples` names all that the source speaks of, including any left with no variants.
    """

    source: str
    variants: pa.Table
    samples: list[str]
    left_out: dict[str, int] = field(default_factory=dict)


def read_maf(path: Path, sheet: str | None = None, mapped: Mapping[str, str] | None = None) -> Calls:
    mapped = mapped or {}
    for name in mapped.keys() - HEADERS.keys():
        raise InputError(f"[mutations] columns: unknown key {name!r}. {suggestion(name, HEADERS)}")
    headers = HEADERS | {name: (header,) for name, header in mapped.items()}
    known = [header for choices in headers.values() for header in choices]
    table = read_table(path, sheet=sheet, expect=headers["gene"], only=known)
    present = {column_key(name): name for name in table.column_names}
    columns = {}
    for name, choices in headers.items():
        if found := [present[key] for key in map(column_key, choices) if key in present]:
            columns[name] = table[found[0]]
        elif name in mapped or name in ("sample", "gene"):
            where = f"{path.name} (its {name} column can be named in [mutations] columns)"
            find_column(read_table(path, sheet=sheet).column_names, choices[0], where)
    return calls_from(pa.table(columns), path.name)


def calls_from(table: pa.Table, source: str) -> Calls:
    """Leave out, and count, the rows that are not somatic calls in a gene; normalise the rest."""
    if table["sample"].null_count:
        row = table["sample"].to_pylist().index(None) + 1
        raise InputError(f"{source}, data row {row}: the variant has no sample ID.")
    reasons = {
        "in no gene": ("gene", lambda text: text is None or text.casefold() in ("unknown", ".")),
        "germline": ("origin", lambda text: text is not None and text.casefold() == "germline"),
        "failed the caller's filters": ("filter", lambda text: not is_missing(text) and text.upper() != "PASS"),
    }
    keep = np.ones(table.num_rows, dtype=bool)
    left_out = {}
    for reason, (name, applies) in reasons.items():
        if name in table.column_names and (dropped := keep & map_distinct(table[name], applies, bool)).any():
            left_out[reason] = int(dropped.sum())
            keep &= ~dropped
    kept = table if keep.all() else table.filter(keep)
    variants = normalise_variants(dict(zip(kept.column_names, kept.columns, strict=True)), source)
    return Calls(source, variants, table["sample"].unique().to_pylist(), left_out)
