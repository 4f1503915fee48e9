"""`theramark init`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    path: Annotated[Path, typer.Argument(help="A cBioPortal study (folder or .tar.gz), a clinical table or a MAF.")],
    out: Annotated[Path | None, typer.Option(help="The cohort file to write.  [default: NAME.toml]")] = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet.  [default: the first]")] = None,
) -> None:
    """Draft a cohort file, listing the likely outcome columns and their values for you to confirm."""
    from theramark.cohort.draft import draft_cohort_file, draft_name
    from theramark.errors import InputError
    from theramark.report.files import check_writable, write_files

    out = out or Path(f"{draft_name(path)}.toml")
    if out.exists():
        raise InputError(f"{out} already exists. Remove it, or choose another path with --out.")
    check_writable(out, folder=False)
    text = draft_cohort_file(path, out.parent, sheet)
    write_files(out.parent, {out.name: text.encode()})
    typer.echo(text)
    typer.echo(f"Wrote {out}. Confirm its outcomes, then run: theramark inspect {out}", err=True)
