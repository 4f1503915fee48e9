"""`theramark classify` and `theramark recalibrate`."""

from typing import Annotated

import typer

from theramark_services.classifier import CLASSIFY, RECALIBRATE
from theramark_services.cli import options
from theramark_services.cli.running import run_analysis

app = typer.Typer()

Specificity = Annotated[
    float | None, typer.Option(help="Set the threshold for calling a responder to reach this, such as 0.8.")
]


@app.command()
def classify(
    cohort: options.CohortFile,
    out: options.Out = None,
    name: options.Name = None,
    method: Annotated[str | None, typer.Option(help="auto, forest, network or logistic.  [default: auto]")] = None,
    encoding: Annotated[
        list[str] | None,
        typer.Option(help="Such as tmb, covariates, binary or exome; may be repeated.  [default: by method]"),
    ] = None,
    feature: Annotated[
        list[str] | None, typer.Option(help="Use only these features, in place of any choice; may be repeated.")
    ] = None,
    specificity: Specificity = None,
    repeats: options.Repeats = None,
    permutations: options.Permutations = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    server: options.Server = None,
) -> None:
    """Train a classifier of response, and validate it against TMB and the covariates."""
    settings = {
        "name": name, "method": method, "encodings": encoding or None, "features": feature or None,
        "specificity": specificity, "repeats": repeats, "permutations": permutations, "seed": seed,
    }  # fmt: skip
    run_analysis(CLASSIFY, cohort, settings, out=out, assignments=assignments, workers=workers, ray=ray, server=server)


@app.command()
def recalibrate(
    model: options.Model,
    cohort: options.CohortFile,
    out: options.Out = None,
    name: options.Name = None,
    specificity: Specificity = None,
    override: options.Override = False,
    seed: options.Seed = None,
    server: options.Server = None,
) -> None:
    """Fit a model's probabilities and threshold to your own patients. With --name, register the result."""
    settings = {"model": model, "name": name, "specificity": specificity, "override": override, "seed": seed}
    run_analysis(RECALIBRATE, cohort, settings, out=out, workers=1, server=server)
