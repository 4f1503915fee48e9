"""`theramark inspect`, `encode` and `simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from theramark_services.cli import options

app = typer.Typer()


@app.command()
def inspect(cohort: options.CohortFile) -> None:
    """Show who is in a cohort, who is out and why, and its most altered genes."""
    from theramark.cohort import load_cohort
    from theramark.inspection.overview import overview

    typer.echo(json.dumps(overview(load_cohort(cohort)), indent=2, ensure_ascii=False))


@app.command()
def encode(
    cohort: options.CohortFile,
    out: Annotated[Path, typer.Option(help="The file to write: .csv, .tsv or .parquet.")],
    encoding: Annotated[list[str] | None, typer.Option(help="May be repeated.  [default: binary]")] = None,
) -> None:
    """Write a cohort's feature matrix. A gene that was not profiled is left empty."""
    import pyarrow as pa

    from theramark.cohort import load_cohort
    from theramark.encoding import matrix
    from theramark.report.files import check_writable, write_table

    check_writable(out, folder=False)
    features = matrix.encode(load_cohort(cohort), encoding or ["binary"])
    write_table(out, [pa.Table.from_pandas(features.reset_index(), preserve_index=False)])
    typer.echo(f"Wrote {features.shape[0]} samples × {features.shape[1]} features to {out}")


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write the cohort's files.")],
    patients: int = 600,
    genes: int = 150,
    control_share: Annotated[float, typer.Option(help="The share of patients in a control arm.")] = 0.0,
    seed: int = 0,
) -> None:
    """Write a simulated cohort with planted effects, to try things out on."""
    from theramark.cohort import simulate as simulator
    from theramark.report.files import staging

    design = simulator.Simulation.parse(
        {"patients": patients, "genes": genes, "control_share": control_share, "seed": seed}
    )
    with staging(folder) as scratch:
        name = simulator.simulate(scratch, design).name
    typer.echo(f"Simulated cohort: {folder / name}")
