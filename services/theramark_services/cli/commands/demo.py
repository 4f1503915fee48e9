"""`theramark demo`."""

from pathlib import Path
from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.search import SEARCH

app = typer.Typer()
_SMALLER_SEARCH = {"runs": 4, "generations": 100, "population": 500}


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the cohort and the results.")] = Path("out/demo"),
    seed: options.Seed = None,
) -> None:
    """Run the main job on a simulated cohort: search, validate, freeze, serve and score."""
    from theramark.cohort import load_cohort
    from theramark.cohort.records import patient_at
    from theramark.cohort.simulate import Simulation, simulate
    from theramark.report.files import check_writable
    from theramark_services.client import Client
    from theramark_services.runtime.server import serving

    check_writable(out, folder=True)
    design = Simulation.parse({"patients": 1200, "seed": seed or 0})
    cohort = simulate(out / "cohort", design)
    typer.echo(f"Simulated {design.patients} patients, with effects planted in {', '.join(design.predictive)}.")
    summary = run_analysis(SEARCH, cohort, {"name": "demo", "seed": seed, **_SMALLER_SEARCH}, out=out)

    unseen = load_cohort(simulate(out / "new-patients", Simulation(patients=20, seed=design.seed + 1)))
    with serving(port=0) as address, Client(address) as client:
        answer = client.predict(summary["model"], patient_at(unseen, 0), "per_mb")
    reasons = ", ".join(
        f"{each.feature} {'altered' if each.value else 'wild type'} ({each.effect:+.2f})"
        for each in answer.contributions[:3]
    )
    typer.echo(
        f"Over gRPC, {answer.model}:{answer.model_version} gives a new simulated patient a probability of response "
        f"of {answer.probability:.2f} ({answer.predicted_class}): {reasons}."
    )
    typer.echo(f"Open {(out / 'report.html').resolve()}")
