"""`theramark stats`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from theramark_services import statistics
from theramark_services.cli import options
from theramark_services.cli.running import run_analysis
from theramark_services.runtime.analysis import Analysis

app = typer.Typer()
stats = typer.Typer(no_args_is_help=True, help="Trial and biomarker statistics.")
app.add_typer(stats, name="stats")

_VARIABLE = "a clinical column, tmb, altered:GENE or expression:GENE"
Tau = Annotated[float | None, Option(help="The horizon of the restricted mean, in the cohort's unit of time.")]
Adjust = Annotated[list[str] | None, Option(help="Adjust for this; may be repeated.  [default: the covariates]")]
Strata = Annotated[list[str] | None, Option(help="Stratify by this; may be repeated.")]
Subgroup = Annotated[list[str] | None, Option(help="Split by this; may be repeated.  [default: the covariates]")]
Ties = Annotated[str | None, Option(help="efron or breslow.  [default: efron]")]
Endpoint = Annotated[str | None, Option(help="One of the cohort file's further endpoints, such as pfs.")]
Robust = Annotated[bool, Option("--robust", help="Use robust errors in Cox models.")]


def _run(
    analysis: Analysis,
    cohort: Path,
    out: Path | None,
    assignments: list[str] | None,
    server: str | None,
    **settings: Any,
) -> None:
    # A flag or a list that was left alone must not override --set.
    given = {key: value for key, value in settings.items() if value is not False and value != []}
    run_analysis(analysis, cohort, given, out=out, assignments=assignments, workers=1, server=server)


@stats.command()
def arms(
    cohort: options.CohortFile,
    out: options.Out = None,
    tau: Tau = None,
    adjust: Adjust = None,
    strata: Strata = None,
    subgroup: Subgroup = None,
    ties: Ties = None,
    robust: Robust = False,
    endpoint: Endpoint = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    server: options.Server = None,
) -> None:
    """Compare a trial's two arms: hazard ratio, RMST, log-rank tests, subgroups and the baseline table."""
    _run(
        statistics.ARMS, cohort, out, assignments, server,
        tau=tau, adjust=adjust, strata=strata, subgroups=subgroup, ties=ties, robust=robust,
        endpoint=endpoint, seed=seed,
    )  # fmt: skip


@stats.command()
def genes(
    cohort: options.CohortFile,
    out: options.Out = None,
    encoding: Annotated[str | None, Option(help="binary, frequency or hotspot.  [default: binary]")] = None,
    size: Annotated[int | None, Option(help="1 for genes, 2 for pairs too, 3 for triples too.  [default: 3]")] = None,
    min_margin: Annotated[
        int | None, Option(help="The fewest patients in a table's row or column.  [default: 5]")
    ] = None,
    ties: Ties = None,
    endpoint: Endpoint = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    server: options.Server = None,
) -> None:
    """Test every gene, pair and triple against response, and every gene against survival and treatment."""
    _run(
        statistics.GENES, cohort, out, assignments, server,
        encoding=encoding, size=size, min_margin=min_margin, ties=ties, endpoint=endpoint, seed=seed,
    )  # fmt: skip


@stats.command()
def marker(
    cohort: options.CohortFile,
    out: options.Out = None,
    marker: Annotated[str | None, Option(help=f"The marker: {_VARIABLE}.  [default: tmb]")] = None,
    cut: Annotated[list[float] | None, Option(help="High starts here; may be repeated.  [default: the median]")] = None,
    tau: Tau = None,
    adjust: Adjust = None,
    unadjusted: Annotated[bool, Option("--unadjusted", help="Leave the covariates out of the interaction.")] = False,
    strata: Strata = None,
    permutations: Annotated[int | None, Option(help="Draws in each permutation test.  [default: 20000]")] = None,
    ties: Ties = None,
    endpoint: Endpoint = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    server: options.Server = None,
) -> None:
    """Test one marker against response and survival, and whether it is predictive or only prognostic."""
    _run(
        statistics.MARKER, cohort, out, assignments, server,
        marker=marker, cuts=cut, tau=tau, adjust=adjust, unadjusted=unadjusted, strata=strata,
        permutations=permutations, ties=ties, endpoint=endpoint, seed=seed,
    )  # fmt: skip


@stats.command()
def groups(
    cohort: options.CohortFile,
    out: options.Out = None,
    by: Annotated[str | None, Option(help=f"What divides the patients: {_VARIABLE}.")] = None,
    tau: Tau = None,
    adjust: Adjust = None,
    strata: Strata = None,
    ties: Ties = None,
    robust: Robust = False,
    endpoint: Endpoint = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    server: options.Server = None,
) -> None:
    """Compare survival between the groups of any variable, with multivariable Cox and RMST models."""
    _run(
        statistics.GROUPS, cohort, out, assignments, server,
        by=by, tau=tau, adjust=adjust, strata=strata, ties=ties, robust=robust, endpoint=endpoint, seed=seed,
    )  # fmt: skip


@stats.command()
def score(
    cohort: options.CohortFile,
    out: options.Out = None,
    score: Annotated[str | None, Option(help=f"The score: {_VARIABLE}.  [default: tmb]")] = None,
    against: Annotated[str | None, Option(help="A second score, for paired tests.")] = None,
    probability: Annotated[bool, Option("--probability", help="The score is a probability of response.")] = False,
    threshold: Annotated[float | None, Option(help="A threshold that was fixed beforehand.")] = None,
    risk: Annotated[bool, Option("--risk", help="Assess against survival; higher is an earlier event.")] = False,
    horizon: Annotated[list[float] | None, Option(help="With --risk, a time for an AUC; may be repeated.")] = None,
    tau: Annotated[float | None, Option(help="With --risk, the last event time that Uno's C counts.")] = None,
    subgroup: Subgroup = None,
    endpoint: Endpoint = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    server: options.Server = None,
) -> None:
    """Assess a column of scores: AUC or C-index, paired tests, thresholds and calibration, by subgroup."""
    _run(
        statistics.SCORE, cohort, out, assignments, server,
        score=score, against=against, probability=probability, threshold=threshold, risk=risk, horizons=horizon,
        tau=tau, subgroups=subgroup, endpoint=endpoint, seed=seed,
    )  # fmt: skip
