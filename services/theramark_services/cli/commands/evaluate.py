"""`theramark evaluate`."""

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.statistics import EVALUATE

app = typer.Typer()


@app.command()
def evaluate(
    model: options.Model,
    cohort: options.CohortFile,
    out: options.Out = None,
    override: options.Override = False,
    seed: options.Seed = None,
    server: options.Server = None,
) -> None:
    """Validate a frozen model on another cohort, leaving out any patient that trained it."""
    run_analysis(
        EVALUATE, cohort, {"model": model, "override": override, "seed": seed}, out=out, workers=1, server=server
    )
