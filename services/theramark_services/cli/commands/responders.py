"""`theramark responders`."""

from pathlib import Path
from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.responder import RESPONDERS

app = typer.Typer()


@app.command()
def responders(
    cohort: options.CohortFile,
    out: options.Out = None,
    name: Annotated[
        str | None, typer.Option(help="Freeze the gene panel as NAME, and the full model as NAME-geometric.")
    ] = None,
    permutations: Annotated[int | None, typer.Option(help="Shuffles of the arms.  [default: 20000]")] = None,
    draws: Annotated[int | None, typer.Option(help="Subsets drawn from each band.  [default: 1000]")] = None,
    tau: Annotated[
        float | None, typer.Option(help="The RMST's horizon, in the cohort's unit.  [default: 90th percentile]")
    ] = None,
    signatures: Annotated[Path | None, typer.Option(help="Further signatures to compare, as a GMT file.")] = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    server: options.Server = None,
) -> None:
    """Find who gains from the treated arm of a two-arm trial, and test whether that is real."""
    from theramark.cohort.gene_sets import read_gene_sets

    settings = {
        "name": name, "permutations": permutations, "draws": draws, "tau": tau, "seed": seed,
        "signatures": read_gene_sets(signatures) if signatures else None,
    }  # fmt: skip
    run_analysis(
        RESPONDERS, cohort, settings, out=out, assignments=assignments, workers=workers, ray=ray, server=server
    )
