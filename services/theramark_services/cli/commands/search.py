"""`theramark search`."""

from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.search import SEARCH

app = typer.Typer()


@app.command()
def search(
    cohort: options.CohortFile,
    out: options.Out = None,
    name: options.Name = None,
    encoding: Annotated[
        list[str] | None, typer.Option(help="binary, frequency or hotspot; may be repeated.  [default: all]")
    ] = None,
    runs: Annotated[int | None, typer.Option(help="Runs for each encoding.  [default: 10]")] = None,
    generations: Annotated[int | None, typer.Option(help="Generations in a run.  [default: 200]")] = None,
    population: Annotated[int | None, typer.Option(help="Individuals in a generation.  [default: 1000]")] = None,
    repeats: options.Repeats = None,
    permutations: options.Permutations = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    server: options.Server = None,
) -> None:
    """Search for genetic signatures of response, and validate them against TMB."""
    settings = {
        "name": name, "encodings": encoding or None, "runs": runs, "generations": generations, "population": population,
        "repeats": repeats, "permutations": permutations, "seed": seed,
    }  # fmt: skip
    run_analysis(SEARCH, cohort, settings, out=out, assignments=assignments, workers=workers, ray=ray, server=server)
