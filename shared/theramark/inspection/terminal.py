"""A cohort's overview as plain text."""

from collections.abc import Iterable
from typing import Any

from theramark.inspection.overview import flow

_SHOWN_GENES = 6


def headline(summary: dict[str, Any]) -> str:
    sequenced = f", {summary['sequenced']:,} of them sequenced" if summary["sequenced"] else ""
    return f"{summary['name']} has {summary['patients']:,} patients and {summary['samples']:,} samples{sequenced}."


def as_text(summary: dict[str, Any]) -> str:
    left_out = summary["variants_left_out"]
    variants = [
        ("In the files", summary["variants"] + sum(left_out.values())),
        *((f"Left out: {reason}", count) for reason, count in left_out.items()),
        ("Kept", summary["variants"]),
    ]
    windows = [
        (f"{row['window_days']} days", f"{row['response']} response, {row['resistance']} resistance")
        for row in summary.get("window_sensitivity", [])
    ]
    genes = [
        (
            group.replace("_", " ").capitalize(),
            ", ".join(f"{each['gene']} {each['altered'] / each['profiled']:.0%}" for each in top[:_SHOWN_GENES]),
        )
        for group, top in summary.get("top", {}).items()
        if top
    ]
    quality = summary.get("expression", {})
    notes = [*filter(None, [summary.get("tmb")]), *summary["notes"]]
    blocks = [
        ("Simulated data. " if summary["simulated"] else "") + headline(summary),
        _block("Who is in, and who is out", flow(summary)),
        _block("Labels by window", windows),
        _block("Variants", variants if summary["assays"] else []),
        _block("Most often altered, among the patients profiled", genes),
        _block("Samples missing", [(name, count) for name, count in summary["missing"].items() if count]),
        _block("Expression", [(name.replace("_", " ").capitalize(), value) for name, value in quality.items()]),
        "\n".join(["Notes", *(f"  {note}" for note in notes)]) if notes else "",
    ]
    return "\n\n".join(filter(None, blocks))


def _block(title: str, rows: Iterable[tuple[str, object]]) -> str:
    cells = [
        (name, f"{value:>9,}" if isinstance(value, int) else f"{value:>9.3g}" if isinstance(value, float) else value)
        for name, value in rows
    ]
    width = max((len(name) for name, _ in cells), default=0)
    return "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in cells)]) if cells else ""
