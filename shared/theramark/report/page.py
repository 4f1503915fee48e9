"""A report: the verdict in plain words, then the figures, then the methods. One file that works offline."""

import base64
import math
from dataclasses import dataclass, field

import jinja2
import pandas as pd

from theramark.report.files import csv_bytes

_SHOWN_ROWS = 40


@dataclass(frozen=True)
class Figure:
    """Saved as `name`.svg as well. `svg` comes from `figures.finish`, which escapes all text."""

    name: str
    caption: str
    svg: str
    wide: bool = False


@dataclass(frozen=True)
class Table:
    """Saved in full as `name`.csv as well; the page shows its first rows."""

    name: str
    caption: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Section:
    """A string among the blocks is a paragraph of plain text."""

    title: str
    blocks: list[str | Figure | Table]


@dataclass
class Report:
    """`headlines` are the few figures set beside the verdict, by label."""

    title: str
    verdict: str
    sections: list[Section]
    headlines: dict[str, str] = field(default_factory=dict)
    simulated: bool = False

    @property
    def figures(self) -> list[Figure]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Figure)]

    @property
    def tables(self) -> list[Table]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Table)]

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("theramark.report"), autoescape=True, undefined=jinja2.StrictUndefined
        )
        environment.filters |= {"cell": _cell, "download": _download}
        environment.tests |= {"figure": lambda block: isinstance(block, Figure)}
        return environment.get_template("report.html").render(report=self, shown_rows=_SHOWN_ROWS)


def _cell(value: object) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() or abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def _download(frame: pd.DataFrame) -> str:
    return "data:text/csv;base64," + base64.b64encode(csv_bytes(frame)).decode()
