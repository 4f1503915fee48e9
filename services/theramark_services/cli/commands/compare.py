"""`theramark compare`."""

from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.statistics import COMPARE

app = typer.Typer()


@app.command()
def compare(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Two or more models.")],
    cohort: options.CohortFile,
    out: options.Out = None,
    override: options.Override = False,
    seed: options.Seed = None,
    server: options.Server = None,
) -> None:
    """Put frozen models and the baselines side by side on one cohort, with paired tests."""
    settings = {"models": models, "override": override, "seed": seed}
    run_analysis(COMPARE, cohort, settings, out=out, workers=1, server=server)
