"""The one table reader: finds the separator and the header row, and keeps every cell as text."""

import csv
import io
import itertools
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from theramark.errors import InputError, suggestion

_SEPARATORS = "\t,;|"
_LAYOUT_LINES = 200
_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}


def column_key(name: str) -> str:
    """Column names match whatever their case, and whether words are joined by space or underscore."""
    return "_".join(name.casefold().split())


def find_column(names: Iterable[str], wanted: str, where: str) -> str:
    """The name among `names` that the user meant by `wanted`."""
    names = list(names)
    found = [wanted] if wanted in names else [name for name in names if column_key(name) == column_key(wanted)]
    if not found:
        raise InputError(f"{where}: there is no column {wanted!r}. {suggestion(wanted, names)}")
    return found[0]


def read_table(
    path: Path, *, sheet: str | None = None, expect: Collection[str] = (), only: Collection[str] | None = None
) -> pa.Table:
    """Read a delimited file or a spreadsheet as trimmed text, with blank cells null and blank rows gone.

    `expect` holds names that mark the header row. `only` limits the columns read, which saves most of
    the time and memory on a wide file.
    """
    expected = {column_key(name) for name in expect}
    kept = None if only is None else {column_key(name) for name in only}
    try:
        if path.suffix.lower() in _SPREADSHEETS:
            table = _read_sheet(path, sheet, expected)
        else:
            table = _read_delimited(path, expected, kept)
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: the text is not UTF-8. Save the file as UTF-8.") from None
    except (OSError, pa.ArrowInvalid, csv.Error) as error:
        raise InputError(f"{path.name}: cannot be read as a table ({error}).") from None
    return _tidy(table)


def _read_delimited(path: Path, expected: set[str], kept: set[str] | None) -> pa.Table:
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as text:
        lines = ["" if line.startswith("#") else line for line in itertools.islice(text, _LAYOUT_LINES)]
    layouts = {
        separator: [next(csv.reader([line], delimiter=separator), []) for line in lines] for separator in _SEPARATORS
    }
    separator = max(layouts, key=lambda candidate: _shared_width(layouts[candidate]))
    header = _header_row(layouts[separator], expected, path)
    names = _column_names(layouts[separator][header])
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=header + 1, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(" " + separator) else "skip",
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[name for name in names if kept is None or column_key(name) in kept],
        ),
    )


def _shared_width(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows split into the same number of cells, and that number: the true separator wins."""
    widths = [len(row) for row in rows if len(row) > 1]
    return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))


def _read_sheet(path: Path, sheet: str | None, expected: set[str]) -> pa.Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path.name}: there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        cells = book.get_sheet_by_name(sheet or book.sheet_names[0]).to_python()
    except CalamineError as error:
        raise InputError(f"{path.name}: cannot be read as a spreadsheet ({error}).") from None
    rows = [[str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in cells]
    header = _header_row(rows[:_LAYOUT_LINES], expected, path)
    names = _column_names(rows[header])
    return pa.table(
        {name: pa.array([row[i] for row in rows[header + 1 :]], pa.string()) for i, name in enumerate(names)}
    )


def _header_row(rows: Sequence[Sequence[str]], expected: set[str], path: Path) -> int:
    """The first row with an expected name; failing that, the first that is too full to be a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{path.name}: the table is empty.")
    full = [index for index, count in enumerate(filled) if count >= min(max(filled) - 1, max(filled) * 0.8) and count]
    named = [index for index in full if expected.intersection(map(column_key, rows[index]))]
    return (named or full)[0]


def _column_names(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        name = cell.strip() or f"(column {position})"
        names[f"{name} (column {position})" if name in names else name] = None
    return list(names)


def _tidy(table: pa.Table) -> pa.Table:
    columns = {}
    any_filled = pa.scalar(False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        trimmed = pc.utf8_trim_whitespace(column)
        filled = pc.not_equal(trimmed, "")
        columns[name] = pc.if_else(filled, trimmed, None)
        any_filled = pc.or_(any_filled, filled)
    return pa.table(columns).filter(any_filled) if columns else table
