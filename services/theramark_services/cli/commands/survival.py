"""`theramark survival`."""

from pathlib import Path
from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.survival import SURVIVAL

app = typer.Typer()


@app.command()
def survival(
    cohort: options.CohortFile,
    out: options.Out = None,
    name: options.Name = None,
    method: Annotated[
        str | None,
        typer.Option(help="auto, forest, extra_trees, boosting, elastic_net, svm, or all to compare.  [default: auto]"),
    ] = None,
    horizon: Annotated[
        list[float] | None,
        typer.Option(help="A time of interest, in the cohort's unit; may be repeated.  [default: 5, 6 and 12 months]"),
    ] = None,
    encoding: Annotated[
        list[str] | None, typer.Option(help="Features to use beside the covariates and TMB; may be repeated.")
    ] = None,
    gene_sets: Annotated[
        list[Path] | None, typer.Option(help="A GMT file of a few gene sets, each to be used alone; may be repeated.")
    ] = None,
    pathways: Annotated[
        list[Path] | None, typer.Option(help="A GMT file of pathways, to be scored together; may be repeated.")
    ] = None,
    repeats: options.Repeats = None,
    permutations: options.Permutations = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    server: options.Server = None,
) -> None:
    """Predict the time to progression or death, and validate the prediction against TMB and the covariates."""
    settings = {
        "name": name, "method": method, "horizons": horizon or None, "encodings": encoding or None,
        "gene_sets": _read(gene_sets), "pathways": _read(pathways), "repeats": repeats, "permutations": permutations,
        "seed": seed,
    }  # fmt: skip
    run_analysis(SURVIVAL, cohort, settings, out=out, assignments=assignments, workers=workers, ray=ray, server=server)


def _read(paths: list[Path] | None) -> dict[str, list[str]] | None:
    from theramark.cohort.gene_sets import read_gene_sets

    return {name: genes for path in paths or () for name, genes in read_gene_sets(path).items()} or None
